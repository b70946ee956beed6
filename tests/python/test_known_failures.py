"""A known failure covers its own kind of failure, and no other."""

import json
import shutil

import pytest

FOLDS = "def logs(self, tenant): return super().logs(tenant.lower())"
IGNORES = "def logs(self, tenant): return super().logs('')"
ALSO_TRIMS = "def logs(self, tenant): return super().logs(tenant.lower().strip())"
NUL = """def logs(self, tenant):
        assert "\\0" not in tenant
        return super().logs(tenant)"""
ALSO_LIST = f"{NUL}\n    def list_executions(self): raise KeyError"


def listed(found, folder, *, as_released):
    shutil.copytree(found.out / "failures", folder / "known")
    entries = []
    for path in sorted((folder / "known").iterdir()):
        if as_released:
            case = json.loads(path.read_bytes())
            path.write_text(json.dumps({key: case[key] for key in case if key != "causes"}))
        entries.append(f'[[failure]]\ncase = "known/{path.name}"\nreason = "later"\n')
    (folder / "known.toml").write_text("".join(entries))
    return f"--known-failures={folder / 'known.toml'}"


@pytest.mark.parametrize("as_released", [False, True])
@pytest.mark.parametrize(("known", "worse"), [(NUL, [ALSO_LIST]), (FOLDS, [IGNORES, ALSO_TRIMS])])
@pytest.mark.sampled
def test_a_second_bug_beside_a_known_one(run_tenter, store, tmp_path, known, worse, as_released):
    def certify(body, *options):
        adapter = store(f"class Adapter(Store):\n    {body}")
        return run_tenter("certify", "store", "--cases=400", *options, adapter=adapter)

    found = certify(known, "--seed=1")
    assert found.code == 1
    flag = listed(found, tmp_path, as_released=as_released)
    for seed in (1, 2):
        again = certify(known, flag, f"--seed={seed}")
        assert again.code == 0, again.output
    for body in worse:
        run = certify(body, flag, "--seed=1")
        assert run.code == 1
        assert any(failure.get("unlisted") for failure in run.report["failures"]), run.output
