import lzma
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]
REAL_DATA = Path(os.environ.get("QA_TEST_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture(scope="session")
def real_file(tmp_path_factory):
    """Unpack a public data file, such as "squad/dev-v1.1.json"; skip the test where it is absent."""
    folder = tmp_path_factory.mktemp("real")

    def unpack(name):
        packed, target = REAL_DATA / f"{name}.xz", folder / Path(name).name
        if not packed.exists():
            pytest.skip(f"needs {name}.xz in the folder that QA_TEST_DATA names")
        if not target.exists():
            target.write_bytes(lzma.decompress(packed.read_bytes()))
        return target

    return unpack
