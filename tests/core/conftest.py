import pytest
import torch


@pytest.fixture(scope="module")
def one_core():
    """So that a run starts no helper process unless the test asks for one."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
