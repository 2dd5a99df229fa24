"""Worker processes, which parse untrusted pages away from the daemon and its event loop.

`pool` is the daemon's side, `server_process` starts the `fork_server`, and `messages` is what passes between.
`sandbox` confines each worker. Each module whose name ends in `jobs` has the jobs that workers run.

The optional parts are `tesseract`, which runs that program as `launcher` confines it, and the `models`.
"""
