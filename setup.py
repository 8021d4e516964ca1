from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="qa",
    version="0.1.0",
    description="Match-LSTM question answering on one static TensorFlow graph",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["qa", "qa.*"]),
    package_data={
        "qa": ["py.typed", "sample/*", "bundled/*.*", "bundled/vectors/*", "report/*.html"]
    },
    install_requires=[
        "absl-py>=2.1",
        "bm25s>=0.2.14",
        "filelock>=3.13",
        "huggingface_hub>=1.0",
        "jinja2>=3.1",
        "joblib>=1.4",
        "matplotlib>=3.8",
        "nltk>=3.9",
        "numpy>=2.0,<2.5",  # TensorFlow 2.22 fails to import beside 2.6, and 2.5 is untested
        "platformdirs>=4.0",
        "pyarrow>=17",
        "regex>=2024.4",
        "requests>=2.31",
        "safetensors>=0.4",
        "tensorflow>=2.22,<3",
        "tokenizers>=1.0,<2",
        "tqdm>=4.66",
    ],
    extras_require={
        "cuda": ["tensorflow[and-cuda]>=2.22,<3"],
        "dev": [
            "build",
            "hypothesis",
            "import-linter>=2.18",
            "mypy",
            "pytest",
            "pytest-xdist",
            "ruff",
            "types-regex",
            "types-requests",
        ],
    },
    entry_points={"console_scripts": ["qa = qa.cli.main:main"]},
)
