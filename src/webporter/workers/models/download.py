"""The process that downloads a model's files. If it fails, it prints the cause.

The hub's library is large and cannot be interrupted, so the daemon does not run it itself.
"""

import os
import re
import sys
import threading

from huggingface_hub import hf_hub_download, list_repo_files

_LONGEST_CAUSE = 300
_CREDENTIALS_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
# The commits that webporter was measured with. Any other model is downloaded at its latest revision.
_REVISIONS = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}


def main(name: str, folder: str, files: list[str]) -> None:
    threading.Thread(target=_end_with_the_daemon, daemon=True).start()
    revision = _REVISIONS.get(name)
    try:
        # `snapshot_download` would report success without the hub, if an earlier attempt left any file.
        for file in list_repo_files(name, revision=revision):
            if file in files:
                hf_hub_download(name, file, revision=revision, local_dir=folder)
    except Exception as error:  # Each version of the library raises the errors of another HTTP client.
        first_line = str(error.__cause__ or error).strip().partition("\n")[0]
        print(_CREDENTIALS_IN_URL.sub("", first_line)[:_LONGEST_CAUSE])
        sys.exit(1)


def _end_with_the_daemon() -> None:
    os.read(sys.stdin.fileno(), 1)  # The daemon never writes, so this returns when it has gone.
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
