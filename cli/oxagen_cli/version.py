def installed_version() -> str:
    from importlib import metadata

    try:
        return metadata.version("oxagen-memory")
    except metadata.PackageNotFoundError:
        return "unknown"
