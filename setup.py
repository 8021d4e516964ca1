from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="qa",
    version="0.2.0",
    description="Match-LSTM question answering on one static TensorFlow graph",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11,<3.14",  # TensorFlow needs an h5py that has no wheel for 3.14
    packages=find_packages(include=["qa", "qa.*"]),
    package_data={
        "qa": ["py.typed", "sample/*", "bundled/*.*", "bundled/vectors/*", "report/*.html"]
    },
    install_requires=[
        "absl-py>=2.1",
        "bm25s>=0.2.14",
        "charset-normalizer>=3.4",
        "filelock>=3.13",
        "filetype>=1.2",
        "huggingface_hub>=2.4,<3",
        "jinja2>=3.1",
        "joblib>=1.4",
        "matplotlib>=3.8",
        "ml_dtypes>=0.5",
        "nltk>=3.9.1,!=3.10.1",  # 3.9 fails at import, and 3.10.1 inside the working folder
        "numpy>=2.0,<2.5",  # TensorFlow 2.22 fails to import beside 2.6, and 2.5 is untested
        "platformdirs>=4.0",
        "pyarrow>=17",
        "python-calamine>=0.12",
        "regex>=2024.4",
        "safetensors>=0.6",
        "tensorflow>=2.22,<3",
        "tokenizers>=0.22,<1",  # transformers can't share an environment with 1.0
        "tqdm>=4.66",
    ],
    extras_require={
        "cuda": ["tensorflow[and-cuda]>=2.22,<3"],
        "dev": [
            "build",
            "hypothesis",
            "import-linter>=2.18",
            "mypy",
            "openpyxl",
            "pytest",
            "pytest-xdist",
            "ruff",
            "types-regex",
        ],
    },
    entry_points={"console_scripts": ["qa = qa.cli.main:main"]},
)
