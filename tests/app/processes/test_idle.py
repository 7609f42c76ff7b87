from tests.app.harness import QUICK, Service, eventually, line


def test_idle_processes_end_and_start_again_for_the_next_request(tmp_path):
    with Service(tmp_path / "data", idle_seconds=1) as service:
        large = line(100_000)  # An offload process reads an upload of this size.
        for _ in range(2):
            assert service.upload(large)["rows"] == 100_000
            assert service.predict(service.train(line(), **QUICK), {"x": 5})
            eventually(lambda: not service.processes("child"))
            eventually(lambda: not service.processes("offload.process"))
