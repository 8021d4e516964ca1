"""Where the files of a word-piece model may be: a folder, the hub's cache, or the hub."""

from collections.abc import Iterator
from pathlib import Path

from qa.errors import QAError

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"
FOLDER_VARIABLE = "QA_WORD_PIECES"
PINNED_REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
}


def model_folders(source: str, any_revision: bool = False) -> Iterator[Path]:
    """Folders with both files, the cheapest to get first. The caller stops at one that suits it.

    `any_revision` is for a caller that knows the hashes: then all that the cache has is offered.
    """
    if Path(source).is_dir():
        if not _is_whole(Path(source)):
            raise QAError(
                f"{source} lacks {WEIGHTS} or {TOKENIZER}: name a word-piece model or a table"
            )
        yield Path(source)
        return
    import huggingface_hub as hub

    # A mirror of the hub may serve nothing but main.
    revisions = list(dict.fromkeys([PINNED_REVISIONS.get(source, "main"), "main"]))
    if isinstance(
        cached := hub.try_to_load_from_cache(source, WEIGHTS, revision=revisions[0]), str
    ):
        yield from filter(_is_whole, [Path(cached).parent])
    if any_revision:
        repository = Path(hub.constants.HF_HUB_CACHE, "--".join(["models", *source.split("/")]))
        yield from filter(_is_whole, sorted(repository.glob("snapshots/*")))
    failures = []
    for revision in revisions:
        try:
            # Offline, this fails at once, where the download would retry for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(source, WEIGHTS, revision=revision))
            files = [
                hub.hf_hub_download(source, n, revision=revision) for n in (WEIGHTS, TOKENIZER)
            ]
        except Exception as error:
            failures.append(error)
        else:
            yield Path(files[0]).parent
    if len(failures) == len(revisions):
        raise QAError(
            f"could not download {source} ({type(failures[0]).__name__}).\n"
            f"Put {WEIGHTS} and {TOKENIZER} from https://huggingface.co/{source} in a folder, and "
            f"name it in {FOLDER_VARIABLE} to answer, or in --vectors to preprocess."
        ) from failures[0]


def _is_whole(folder: Path) -> bool:
    return (folder / WEIGHTS).is_file() and (folder / TOKENIZER).is_file()
