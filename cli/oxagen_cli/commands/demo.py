def demo() -> None:
    """See the whole loop on sample memories.

    Runs the real commands and the real hook in a throwaway folder. Your own agents and settings are not touched.
    """
    from oxagen_cli.demo.story import tell

    tell()
