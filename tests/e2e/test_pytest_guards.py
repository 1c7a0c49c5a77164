"""The mode guards around pytest's tests, poison, and what the tests see of assay."""

import platform
import subprocess

import pytest
from harness import BUILD, FRAMEWORKS
from pytest_runs import assert_all_passed, verdicts

UPWARD = {"x86_64": 0x800, "aarch64": 0x400000}[platform.machine()]
# For each mode: what leaks it, what holds if it was put back, and its name in the warning.
MODES = {
    "variable": ("os.environ['TOKEN'] = 'secret'", "'TOKEN' not in os.environ", "(TOKEN)"),
    "unset": ("del os.environ['PATH']", "'PATH' in os.environ", "(PATH)"),
    "folder": ("os.chdir('/')", "os.path.exists('test_it.py')", "working folder"),
    "rounding": (f"libm.fesetround({UPWARD})", "libm.fegetround() == 0", "the rounding mode"),
    "denormal": ("torch.set_flush_denormal(True)", "float('1e-310') * 2 > 0", "flush-to-zero"),
    "errors": ("numpy.seterr(over='raise')", "numpy.geterr()['over'] == 'warn'", "error state"),
    "device": ("torch.set_default_device('meta')", "torch.ones(1).is_cpu", "default device"),
    "grad": ("torch.set_grad_enabled(False)", "torch.is_grad_enabled()", "gradient mode"),
    "autocast": (
        "torch.autocast('cpu').__enter__()",
        "not torch.is_autocast_enabled('cpu')",
        "autocast on cpu",
    ),
    "tf32": (
        "torch.backends.cuda.matmul.allow_tf32 = True",
        "not torch.backends.cuda.matmul.allow_tf32",
        "precision",
    ),
    "cudnn": (
        "torch.backends.cudnn.allow_tf32 = False",
        "torch.backends.cudnn.allow_tf32",
        "cuDNN",
    ),
    "precision": (
        "torch.set_float32_matmul_precision('medium')",
        "torch.get_float32_matmul_precision() == 'highest'",
        "medium",
    ),
    "determinism": (
        "torch.use_deterministic_algorithms(True)",
        "not torch.are_deterministic_algorithms_enabled()",
        "determinism",
    ),
    "paddle_dtype": (
        "paddle.set_default_dtype('float64')",
        "paddle.get_default_dtype() == 'float32'",
        "float64",
    ),
    "paddle_grad": ("paddle.set_grad_enabled(False)", "paddle.is_grad_enabled()", "gradient mode"),
    "paddle_flag": (
        "paddle.set_flags({'FLAGS_check_nan_inf': True})",
        "not paddle.get_flags('FLAGS_check_nan_inf')['FLAGS_check_nan_inf']",
        "FLAGS_check_nan_inf",
    ),
}


def test_each_mode_is_named_and_put_back(project):
    text = "import ctypes, os, numpy, torch, paddle\nlibm = ctypes.CDLL('libm.so.6')\n"
    for name, (leak, holds, _) in MODES.items():
        text += f"def test_{name}(): {leak}\n"
        text += f"def test_after_{name}(): assert {holds} and os.getpid() == PID[0]\n"
    text = "PID = []\ndef test_first(): PID.append(os.getpid())\n" + text
    outcome = project.one_file(text, python="full")
    warned = {name for name, word in verdicts(outcome).items() if word != "passed"}
    assert outcome.status == 0 and warned == {f"test_{name}" for name in MODES}, outcome.stdout
    for name, (_, _, words) in MODES.items():
        assert words in outcome.cases[f"test_{name}"]["warnings"][0]
    assert "secret" not in outcome.stdout


@pytest.mark.parametrize("python", ["plain", "full"])
def test_fixtures_own_what_they_set(project, python):
    project.write("test_later.py", "import os\ndef test_clean(): assert 'MODULE' not in os.environ")
    outcome = project.one_file(
        """
        import os, unittest, pytest
        env = os.environ

        @pytest.fixture(scope="session", autouse=True)
        def whole_run(): env["SESSION"] = "1"
        @pytest.fixture(scope="module", autouse=True)
        def whole_file():
            env["MODULE"] = "1"
            yield
            del env["MODULE"]
        @pytest.fixture(scope="class", params=["a", "b"])
        def setting(request):
            env["CLASS"] = request.param
            yield request.param
            del env["CLASS"]
        @pytest.fixture
        def careless(): env["FUNCTION"] = "1"

        class TestOwned:
            def test_sees(self, setting): assert env["CLASS"] == setting
            def test_changes_it(self, setting): env["CLASS"] = "other"

        class Forgetful(unittest.TestCase):
            @classmethod
            def setUpClass(cls): env["FORGOTTEN"] = "1"
            def test_1(self): assert "FORGOTTEN" in env
            def test_2(self): assert "FORGOTTEN" in env

        def test_careless(careless): pass
        def test_sets_back(monkeypatch, tmp_path):
            monkeypatch.delenv("MODULE"), monkeypatch.chdir(tmp_path)
        def test_last():
            assert {"SESSION", "MODULE", "CLASS", "FORGOTTEN", "FUNCTION"} & {*env} == {
                "SESSION", "MODULE"}
        """,
        "--leaks=fail",
        python=python,
    )
    failed = {name: word for name, word in verdicts(outcome).items() if word != "passed"}
    leakers = ["TestOwned::test_changes_it[a]", "TestOwned::test_changes_it[b]", "test_careless"]
    assert failed == dict.fromkeys([*leakers, "Forgetful::test_2"], "state")
    assert "(FORGOTTEN) by the set-up" in outcome.cases["Forgetful::test_2"]["reason"]


def test_a_file_keeps_to_itself_what_it_sets_as_it_is_imported(project):
    project.write("conftest.py", "import os\nos.environ['ALL'] = '1'")
    project.write("helper.py", "import os\nos.environ['HELPER'] = '1'")
    holds = "def test_it(): assert {{'ALL', 'HELPER', 'OWN'}} & {{*os.environ}} == {}"
    every = holds.format({"ALL", "HELPER", "OWN"})
    project.write("test_a.py", f"import os, helper\nos.environ['OWN'] = '1'\n{every}")
    project.write("test_b.py", "import os, helper\n" + holds.format({"ALL", "HELPER"}))
    project.write("test_c.py", f"import os, test_a\n{every}")
    outcome = project.run("--leaks=fail")
    assert_all_passed(outcome, 3)
    assert "importing test_a.py sets environment variables (OWN) for its own tests" in outcome.notes
    outcome = project.run("--leaks=keep")
    assert list(verdicts(outcome).values()).count("passed") == 2
    assert "for the tests of every file" in outcome.notes


def test_leaks_are_traced_across_files(project):
    project.write("test_a.py", "import os\ndef test_1(): os.environ['A'] = '1'")
    project.write("test_b.py", "import os\ndef test_2(): os.environ['B'] = '1'")
    project.write(
        "test_c.py",
        """
        import os
        def test_needs_one(): assert "A" in os.environ
        def test_needs_both(): assert "A" in os.environ and "B" in os.environ
        def test_victim(): assert "A" not in os.environ
        def test_is_just_wrong(): assert False
        """,
    )
    a, b = "pytest/project/test_a.py::test_1", "pytest/project/test_b.py::test_2"
    cases = project.run().cases
    assert cases["test_c.py::test_needs_one"]["depends_on"] == [a]
    assert cases["test_c.py::test_needs_both"]["depends_on"] == [a, b]
    assert cases["test_c.py::test_is_just_wrong"]["depends_on"] == []
    victim = project.run("--leaks=keep").cases["test_c.py::test_victim"]
    assert victim["poisoned_by"] == [a] and "variables (A)" in victim["reason"]
    assert "--leaks keep" in victim["replay"]


def test_a_mode_that_cannot_be_put_back_costs_a_process(project):
    outcome = project.one_file(
        """
        import os, pytest
        @pytest.fixture(scope="module", autouse=True)
        def folder(tmp_path_factory): os.chdir(tmp_path_factory.mktemp("work"))
        def test_removes_it(): os.rmdir(os.getcwd())
        def test_writes(): open("file", "w").close()
        """
    )
    assert outcome.status == 0, outcome.stdout


def test_a_framework_is_imported_only_by_the_tests_and_guarded_from_then_on(project):
    project.write("unused.py", "import torch")
    outcome = project.one_file(
        """
        import sys
        def test_has_none():
            assert not {"torch", "numpy", "paddle"} & {*sys.modules}
            assert "libtorch" not in open("/proc/self/maps").read()
        def test_imports_and_leaks():
            import torch
            torch.set_default_dtype(torch.float64)
        def test_imports_what_sets_variables():
            import paddle, torch
            assert torch.get_default_dtype() == torch.float32
        """,
        python="full",
    )
    assert list(verdicts(outcome).values()) == ["passed", "warned", "passed"]


@pytest.mark.parametrize(
    ("conftest", "holds"),
    [
        ("import sys; assert 'torch' not in sys.modules", "torch.nn.ReLU()(torch.ones(1)) == 1"),
        ("import os; os.environ['OMP_NUM_THREADS'] = '1'", "torch.get_num_threads() == 1"),
        ("open('torch.py', 'w').write('own = 1')", "torch.own == 1"),
    ],
)
def test_an_early_import_of_pytorch_changes_nothing(project, conftest, holds):
    project.write("conftest.py", conftest)
    outcome = project.one_file(f"import torch\ndef test_it(): assert {holds}", python="full")
    assert_all_passed(outcome, 1)


def test_a_module_that_warns_as_it_is_imported_blames_its_importer(project):
    project.write("old.py", "import warnings\nwarnings.warn('old', stacklevel=2)")
    text = """
        def test_it(recwarn):
            import old
            assert recwarn[0].filename == __file__
        """
    assert_all_passed(project.one_file(text), 1)


def test_poison_fails_a_test_that_reads_what_nothing_wrote(project):
    text = """
        import torch
        def test_scales_garbage():
            # As large as this, it comes from the system, and holds zeros.
            assert (torch.empty(1 << 24) * 0).sum() == 0
        def test_writes_first():
            assert torch.empty(9).fill_(1).sum() == 9
        def test_is_just_wrong():
            assert torch.ones(1) == 2
        """
    expected = {"test_writes_first": "passed", "test_is_just_wrong": "assertion"}
    outcome = project.one_file(text, "--poison", python="full")
    assert verdicts(outcome) == expected | {"test_scales_garbage": "unwritten"}
    assert "--poison" in outcome.cases["test_scales_garbage"]["replay"]
    assert verdicts(project.one_file(text, python="full"))["test_scales_garbage"] == "passed"


def test_the_way_that_gpu_tensors_are_poisoned_works_on_the_cpu():
    script = """if True:
        from assay_pytest.importlib_bootstrap_hook import ImportHook
        from assay_pytest.poison import Poison
        imports = ImportHook()
        poison = Poison(imports, has_gpu=True)
        poison.allocator.assay_fill_with(-1)
        imports.install()
        import torch
        poison.wrap_factories("CPU")
        x = torch.ones(3, 5, requires_grad=True)
        made = [torch.empty(7).half(), torch.empty_like(x.t()), x.new_empty(2), torch.Tensor(4)]
        assert all(tensor.isnan().all() for tensor in made)
        assert torch.empty(3, dtype=torch.int64).tolist() == [-1] * 3
        (x @ x.t()).sum().backward()
        assert (x.grad == 6).all() and torch.empty(0).numel() == 0
        """
    subprocess.run([FRAMEWORKS, "-c", script], cwd=BUILD / "lib/assay/python", check=True)


def test_what_was_put_back_is_no_leak(project):
    project.write("library.py", "import os\nos.environ['OF_LIBRARY'] = '1'")
    text = """
        import os, torch
        from unittest import mock

        def test_precision():
            before = torch.get_float32_matmul_precision()
            torch.set_float32_matmul_precision("high")
            torch.set_float32_matmul_precision(before)
        def test_tf32():
            for allowed in (True, False): torch.backends.cuda.matmul.allow_tf32 = allowed
        @mock.patch.dict(os.environ, OTHER="1")
        def test_import(): import library
        """
    assert_all_passed(project.one_file(text, "--leaks", "fail", python="full"), 3)


def test_a_context_that_was_never_left_does_not_reach_the_next_test(project):
    text = """
        import torch
        weight, contexts = torch.ones(1, 1, requires_grad=True), []

        def test_autocast(): torch.autocast("cpu").__enter__()
        def test_sees_new_weights():
            for value in (2.0, 3.0):
                weight.data.fill_(value)
                with torch.autocast("cpu"): assert (weight @ weight).item() == value**2
        def test_inference():
            contexts.append(torch.inference_mode())
            contexts[0].__enter__()
        def test_trains(): (weight * 2).sum().backward()
        """
    outcome = project.one_file(text, python="full")
    assert list(verdicts(outcome).values()) == ["warned", "passed"] * 2, outcome.stdout
