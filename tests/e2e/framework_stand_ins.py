"""The few insides of PyTorch 2.13, TensorFlow 2.19 and JAX 0.9 that the Python hook reads."""

import textwrap

FILES = {
    "torch-2.13.0.dist-info/METADATA": "",
    "torch/__init__.py": """
        import atexit
        from . import _C, version, cuda, distributed
        __version__ = "2.13.0"
        manual_seed = _C.default_generator.manual_seed
        def set_float32_matmul_precision(name):
            _C.state["cuda", "matmul"] = "ieee" if name == "highest" else "tf32"
        def set_num_threads(count):
            _C.state["threads"] = count
        def __getattr__(name):
            print("a lazy import of", name)
            raise AttributeError(name)
    """,
    "torch/_C.py": """
        import os
        state = {("cuda", "conv"): "tf32", "threads": 8}
        class Generator:
            seed = int.from_bytes(os.urandom(8), "little")
            def manual_seed(self, seed):
                self.seed = seed
            def initial_seed(self):
                return self.seed
        default_generator = Generator()
        def _get_fp32_precision_getter(backend, operation):
            return state.get((backend, operation), "none")
        def _get_cublas_allow_tf32():
            print("a warning of the old interface")
        def _get_cudnn_benchmark():
            raise RuntimeError("a getter that fails")
        def get_num_threads():
            return state["threads"]
    """,
    "torch/version.py": "cuda = '12.8'",
    "torch/cuda.py": "_initialized = False",
    "torch/distributed/__init__.py": """
        from .distributed_c10d import *
        from . import rendezvous
    """,
    "torch/distributed/rendezvous.py": "",
    "torch/distributed/distributed_c10d.py": """
        import types
        def _update_default_pg(pg):
            pass
        def init_process_group(backend, init_method, rank, world_size):
            _update_default_pg(types.SimpleNamespace(size=lambda: world_size, rank=lambda: rank))
        def destroy_process_group():
            _update_default_pg(None)
    """,
    "tensorflow/__init__.py": """
        from .python.eager import context
        from .python.util import _pywrap_tensor_float_32_execution
        __version__ = "2.19.1"
    """,
    "tensorflow/python/eager/context.py": "_context = None\ndefault_execution_mode = 1",
    "tensorflow/python/util/_pywrap_tensor_float_32_execution.py": "is_enabled = lambda: True",
    "jax/__init__.py": """
        import atexit, threading, types
        from ._src import xla_bridge
        from ._src.config import config
        __version__ = "0.9.0"
        def compute():
            xla_bridge._default_backend = types.SimpleNamespace(platform="cpu")
        atexit.register(setattr, xla_bridge, "_default_backend", None)
    """,
    "jax/_src/xla_bridge.py": "_default_backend = None",
    "jax/_src/config.py": """
        import types
        config = types.SimpleNamespace(jax_enable_x64=False, jax_default_matmul_precision=None)
    """,
}


def install(site_folder):
    for name, text in FILES.items():
        file = site_folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
