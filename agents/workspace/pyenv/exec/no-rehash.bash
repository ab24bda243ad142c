# After `pip install`, pyenv rewrites its shims. They are read-only in a sandbox, which would fail the command.
pyenv-rehash() { :; }
export -f pyenv-rehash
