"""One training worker of a supervisor."""

from app.processes.family import follow_parent, starting


def main() -> None:
    [bell] = follow_parent()

    from app.settings import Settings
    from app.worker.children import Children

    # First, so that the child's imports run beside this process's.
    children = Children(Settings().job_niceness)

    with starting():
        from app.processes.upkeep import start_services
        from app.worker.loop import work

    work(start_services(), children, bell)


if __name__ == "__main__":
    main()
