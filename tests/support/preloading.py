from tests.support.worker_imports import PACKAGES, import_packages

import_packages(PACKAGES)
