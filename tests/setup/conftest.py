from support.rig import installed_host, make_rig  # noqa: F401
