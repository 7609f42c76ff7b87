"""One training worker of a supervisor."""

from foldstack.spawn import follow_parent, starting


def main() -> None:
    [bell] = follow_parent()

    from foldstack.settings import Settings
    from foldstack.worker.children import Children

    # First, so that the child's imports run beside this process's.
    children = Children(Settings().job_niceness)

    with starting():
        from foldstack.services import start_services
        from foldstack.worker.loop import work

    work(start_services(), children, bell)


if __name__ == "__main__":
    main()
