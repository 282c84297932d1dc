from panthoot_cloud.stations.access import mosquitto


def test_a_plugin_reads_a_file_where_mosquitto_has_one(tmp_path, monkeypatch):
    for name in ("bin/mosquitto", "lib/mosquitto_acl_file.so"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    mosquitto.write_files(tmp_path, 8883, ("hq", "a"), ("alerts", "b"), {})
    lines = (tmp_path / mosquitto.CONFIG).read_text().splitlines()
    assert [line for line in lines if "_file" in line.replace(str(tmp_path), "")] == [
        f"password_file {tmp_path / 'passwords'}",
        f"global_plugin {tmp_path / 'lib' / 'mosquitto_acl_file.so'}",
        f"plugin_opt_acl_file {tmp_path / 'acl'}",
    ]
