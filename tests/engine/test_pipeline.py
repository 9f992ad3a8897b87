import gc

import numba
import numpy as np
import pytest

from fastcluster_nb._engine.jit import INLINE, kernel


def test_a_helper_gets_no_machine_code_of_its_own_and_its_caller_works():
    helper = numba.jit(**INLINE)(lambda x: np.sqrt(x) + 1)
    assert kernel(lambda x: helper(x) * 2)(9.0) == 8
    (compiled,) = helper.overloads.values()
    assert compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name) == 0


@pytest.mark.parametrize("is_enabled", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(numba.TypingError):
            kernel(lambda x: x.missing)(1)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
