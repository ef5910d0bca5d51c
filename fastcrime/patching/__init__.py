"""Make unchanged scikit-learn code use the drop-ins, and turn fitted drop-ins back.

Every script and worker under the patch waits for this package, so its slower imports are left until they are needed.
"""

from fastcrime.patching.convert import to_sklearn
from fastcrime.patching.patch import (
    load_ipython_extension,
    patch_sklearn,
    unload_ipython_extension,
    unpatch_sklearn,
)

__all__ = [
    "load_ipython_extension",
    "patch_sklearn",
    "to_sklearn",
    "unload_ipython_extension",
    "unpatch_sklearn",
]
