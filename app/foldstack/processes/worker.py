"""The entry point of a training worker, which the supervisor starts."""

from foldstack.spawn import follow_parent, gc_paused


def main() -> None:
    [wake_pipe] = follow_parent()

    from foldstack.settings import Settings
    from foldstack.worker.children import ChildPool

    # The child starts first, so that its imports run in parallel with those below.
    settings = Settings()
    children = ChildPool(settings.job_niceness, settings.idle_seconds)

    with gc_paused():
        from foldstack.services import start_services
        from foldstack.worker.loop import Worker

    Worker(start_services(), children).run_until_terminated(wake_pipe)


if __name__ == "__main__":
    main()
