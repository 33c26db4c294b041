import shutil
import struct

from tensorboardX.proto.event_pb2 import Event

from seqmix.store import RunFolder
from seqmix.tensorboard import TensorBoard
from seqmix.training.progress import Reporter


def events(content):
    while content:
        (length,) = struct.unpack_from("<Q", content)
        yield Event.FromString(content[12 : 12 + length])
        content = content[16 + length :]


def test_the_event_files_hold_the_log_across_stages(trained, tmp_path):
    folder = RunFolder(shutil.copytree(trained.path, tmp_path / "run"))
    reporter = Reporter(False, TensorBoard())
    for stage in (0, 1):
        reporter.replay(folder, stage)
    found = [
        (event.step, round(value.simple_value, 2))
        for path in sorted(folder.path.glob("tensorboard/*"))
        for event in events(path.read_bytes())
        for value in event.summary.value
        if value.tag == "valid/score"
    ]
    logged = [x for x in trained.metrics if x["kind"] == "valid"]
    assert found == [(135 * x["stage"] + x["step"], round(x["score"], 2)) for x in logged]
