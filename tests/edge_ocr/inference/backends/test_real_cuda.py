"""The buffer, stream and graph code on a real CUDA runtime. A kernel of torch's plays the engine."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import gpu_stand_in
import numpy as np
import pytest
import torch

from edge_ocr.inference.backends.cuda import Cuda, GpuError, load_runtime_library
from edge_ocr.inference.backends.gpu import Gpu, TensorRt
from edge_ocr.inference.backends.tensorrt_engine import TensorRtEngine
from edge_ocr.inference.engine_cache import ShapeProfile

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


class Context:
    """Copies the pictures into floats."""

    def __init__(self, engine):
        self.engine, self.addresses = engine, {}

    def set_device_memory(self, memory, size):
        self.scratch = memory

    def set_input_shape(self, name, shape):
        self.shape = shape
        return True

    def get_tensor_shape(self, name):
        return self.shape

    def set_tensor_address(self, name, memory):
        self.addresses[name] = memory
        return True

    def tensor(self, name, kind):
        interface = {
            "shape": self.shape,
            "typestr": kind,
            "data": (self.addresses[name], False),
            "version": 2,
        }
        return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")

    def execute_async_v3(self, stream):
        self.engine.launches += 1
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
            if self.engine.writes:
                self.tensor("floats", "<f4").copy_(self.tensor("pictures", "|u1"))
        return True


class Engine:
    num_io_tensors, device_memory_size_v2, launches, writes = 2, 1 << 24, 0, True

    def get_tensor_name(self, index):
        return ("pictures", "floats")[index]

    def get_tensor_mode(self, name):
        return gpu_stand_in.TensorIOMode["INPUT" if name == "pictures" else "OUTPUT"]

    def get_tensor_dtype(self, name):
        return np.dtype(np.uint8 if name == "pictures" else np.float32)

    def create_execution_context(self, strategy):
        return Context(self)


def opened(engine):
    runtime = SimpleNamespace(deserialize_cuda_engine=lambda plan: engine)
    api = SimpleNamespace(**gpu_stand_in.API | {"Runtime": lambda logger: runtime}, __version__="10.3.0")
    profile = ShapeProfile(*((count, 48, 192, 3) for count in (1, 4, 16)))
    return TensorRtEngine(Gpu(TensorRt(api), Cuda(load_runtime_library())), b"", profile)


def noise(count, seed):
    return np.random.default_rng(seed).integers(0, 256, (count, 48, 192, 3), np.uint8)


def test_the_device_is_the_one_that_torch_sees():
    card = torch.cuda.get_device_properties(0)
    expected = f"{card.name} (compute {card.major}.{card.minor}, {card.multi_processor_count} SMs)"
    assert Cuda(load_runtime_library()).device_name() == expected


def test_each_thread_gets_its_own_pictures_back_and_recurring_shapes_are_replayed():
    engine = Engine()
    session = opened(engine)

    def comes_back(seed):
        pictures = noise((1, 5, 37)[seed % 3], seed)
        return np.array_equal(session.run(pictures)[0], pictures)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(comes_back, range(300)))
    assert engine.launches < 20


def test_an_output_that_the_engine_did_not_write_is_refused():
    engine = Engine()
    session = opened(engine)
    session.run(noise(2, 0))
    engine.writes = False
    with pytest.raises(GpuError, match="not finite"):
        session.run(noise(2, 1))


def test_closing_gives_the_memory_back():
    def use():
        session = opened(Engine())
        for seed in range(5):
            session.run(noise(4, seed))
        session.close()
        return torch.cuda.mem_get_info()[0]

    free_bytes = [use() for _ in range(20)]
    assert free_bytes[0] - free_bytes[-1] < Engine.device_memory_size_v2


def test_failures_have_cudas_reason_and_leave_the_stream_usable():
    cuda = Cuda(load_runtime_library())
    with ExitStack() as owner:
        stream, host, device = cuda.stream(owner), cuda.pinned_memory(owner, 4), cuda.device_memory(owner, 4)
        with pytest.raises(GpuError, match="out of memory"):
            cuda.device_memory(owner, 1 << 50)
        with pytest.raises(GpuError, match="capture"):
            cuda.capture(owner, stream, lambda: cuda.call("cudaStreamSynchronize", stream))
        cuda.call("cudaMemsetAsync", device, 7, 4, stream)
        cuda.download(host, device, 4, stream)
        cuda.call("cudaStreamSynchronize", stream)
        assert ctypes.string_at(host, 4) == b"\7" * 4
