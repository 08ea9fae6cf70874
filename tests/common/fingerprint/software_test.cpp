#include "common/fingerprint/libraries.hpp"
#include "common/fingerprint/observer.hpp"
#include "common/fingerprint/packages.hpp"
#include "common/fingerprint/sections.hpp"
#include "tests/common/fingerprint/support.hpp"

namespace jobctl::fingerprint {
namespace {

struct HookedJob {
  Environment hooked(Environment env = {}, const WorkingCopy& copy = {}) const {
    REQUIRE(enable_python_hook(env, scratch / "cache", scratch / "report", copy));
    return env;
  }
  // As for a job that ended before the first look.
  Json reported(const WorkingCopy& copy = {}) const {
    return Observer({.report_file = scratch / "report", .copy = copy}).changed_sections();
  }

  Scratch scratch;
};

Json libraries_of(const Scratch& root, const LibraryPaths& paths) {
  return LibraryCatalogue(root.path(), root / "cache").section(paths, {});
}

}  // namespace

TEST_CASE("packages are read from every kind of metadata, and the first folder wins") {
  const Scratch scratch;
  install(scratch / "a", "Scikit_Learn", "1.5.0");
  install(scratch / "a", "torch", "2.4.0");
  fs::last_write_time(scratch / "a/torch-2.4.0.dist-info",
                      fs::file_time_type::clock::now() - std::chrono::hours(1));
  install(scratch / "a", "torch", "2.3.1+cu121");
  install(scratch / "a", "~umpy", "1.0");
  install(scratch / "b", "scikit_learn", "0.1");
  scratch.write("b/mine.egg-info/PKG-INFO", "Metadata-Version: 2.1\nName: my.Tool\nVersion: 0.3\n");
  scratch.write("b/old-1.0_1-py3.9.egg-info", "Name: old\r\nVersion: 1.0-1\r\n");
  scratch.write("zipped-2.0-py3.9.egg", "PK");
  scratch.write("conda-meta/libjpeg-turbo-3.0.0-hd590300_1.json", "{}");
  scratch.write("conda-meta/scikit-learn-1.4.0-py311_0.json", "{}");
  scratch.write("conda-meta/_openmp_mutex-4.5-7_kmp_llvm.json", "{}");
  scratch.write("conda-meta/history", "");
  CHECK(installed_packages({scratch / "a", scratch / "b", scratch / "zipped-2.0-py3.9.egg"},
                           scratch.path()) == StringMap{{"scikit-learn", "1.5.0"},
                                                        {"torch", "2.3.1+cu121"},
                                                        {"my-tool", "0.3"},
                                                        {"old", "1.0-1"},
                                                        {"zipped", "2.0"},
                                                        {"libjpeg-turbo", "3.0.0"}});
}

TEST_CASE("only shared libraries are taken from the maps") {
  Mapped mapped;
  mapped.add(
      "1-2 r-xp 0 08:01 5   /my libs/libz.so.1.2 (deleted)\n"
      "1-2 r-xp 0 08:01 5   /x/lib_arrow.cpython-311-x86_64-linux-gnu.so\n"
      "1-2 r-xp 0 08:01 5   /x/library.sock\n"
      "1-2 r-xp 0 08:01 5   /x/libabsl_cord.so.2601.0.0\n"
      "1-2 rw-s 0 08:01 5   /dev/nvidiactl\n"
      "1-2 rw-p 0 00:00 0   [heap]\n");
  CHECK(mapped.libraries == LibraryPaths{"/my libs/libz.so.1.2"});
  CHECK_FALSE(mapped.gpu_device);
}

TEST_CASE("a library's version comes from its package, its name or its header") {
  const Scratch root;
  const std::string site = root / "venv/lib/python3.12/site-packages";
  install(site, "nvidia_cudnn_cu12", "9.19.0.56", "nvidia/cudnn/lib/libcudnn.so.9,sha256=x,1\n");
  install(site, "numpy", "1.26.4",
          "numpy.libs/libopenblas64_p-r0-0cf96a72.3.23.dev.so,,\n"
          "numpy.libs/libgomp-a34b3233.so.1.0.0,,\n");
  root.write("conda/conda-meta/mkl-2023.1.0-h1.json", R"({"files": ["lib/libmkl_rt.so.2"]})");
  root.write("tar/include/cudnn_version.h",
             "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 14\n#define CUDNN_PATCHLEVEL 0\n");
  root.write("var/lib/dpkg/status",
             "Package: libgomp1\nStatus: install ok installed\nArchitecture: amd64\n"
             "Version: 1:12.2.0-14\n");
  root.write("var/lib/dpkg/info/libgomp1:amd64.list", "/lib\n/lib/libgomp.so.1.0.0\n");

  const Json found = libraries_of(
      root,
      {site + "/nvidia/cudnn/lib/libcudnn.so.9", site + "/numpy.libs/libgomp-a34b3233.so.1.0.0",
       site + "/numpy.libs/libopenblas64_p-r0-0cf96a72.3.23.dev.so",
       root / "conda/lib/libmkl_rt.so.2", root / "tar/lib/libcudnn_ops.so.9",
       "/usr/lib/libgomp.so.1.0.0", "/usr/lib/libcuda.so.580.178.04", "/opt/libmine.so"});
  CHECK(found["libcudnn"]["version"] == "9.19.0.56");
  CHECK(found["libcudnn_ops"]["version"] == "9.14.0");
  CHECK(found["libopenblas64_p"]["version"] == "0.3.23.dev");
  CHECK(found["libopenblas64_p"]["package"] == "numpy 1.26.4");
  CHECK(found["libmkl_rt"]["version"] == "2023.1.0");
  CHECK(found["libcuda"]["version"] == "580.178.04");
  CHECK(found["libmine"]["version"].is_null());
  CHECK(std::set<Json>{found["libgomp"]["version"], found["libgomp#2"]["version"]} ==
        std::set<Json>{"1.0.0", "12.2.0"});
}

TEST_CASE("the owners of libraries are cached until the installer's records change") {
  const Scratch root;
  const auto install_version = [&](std::string_view version) {
    const fs::path status = root.write(
        "var/lib/dpkg/status",
        fmt::format("Package: z\nStatus: install ok installed\nVersion: {}-1\n", version));
    fs::last_write_time(status, fs::last_write_time(status) - std::chrono::hours(1));
    root.write("var/lib/dpkg/info/z.list", "/lib/libz.so.1\n");
  };
  install_version("1.2");
  CHECK(libraries_of(root, {"/lib/libz.so.1"})["libz"]["version"] == "1.2");
  fs::remove(root / "var/lib/dpkg/info/z.list");
  CHECK(libraries_of(root, {"/lib/libz.so.1"})["libz"]["version"] == "1.2");
  install_version("1.3.1");
  CHECK(libraries_of(root, {"/lib/libz.so.1"})["libz"]["version"] == "1.3.1");
}

TEST_CASE_METHOD(HookedJob, "a job without Python has empty sections, reported once") {
  Observer observer({.report_file = scratch / "report"});
  CHECK(observer.changed_sections() == R"({"python": null, "packages": {}, "libraries": {},
      "imported": [], "frameworks": {}, "workers": {"count": 1}})"_json);
  CHECK(observer.changed_sections().empty());
  const Running shell({"sh", "-c", "echo ready; read line"}, {});
  observer.look({shell.pid});
  const Json changed = observer.changed_sections();
  CHECK(changed.size() == 1);
  CHECK(changed["libraries"].contains("libc"));
}

TEST_CASE_METHOD(HookedJob, "the hook finds a short job's venv behind a launcher") {
  const Venv venv(scratch, "venv");
  install(venv.site, "tiny", "1.0");
  const std::string launcher = "import subprocess, sys; subprocess.run(sys.argv[1:])";
  output_of({system_python, "-c", launcher, venv.python, "-c", "import sqlite3"}, hooked());
  output_of({system_python, "-c", "pass"}, hooked());
  const Json found = reported();
  CHECK(found["python"]["executable"] == venv.python.native());
  CHECK(found["python"]["environment"] == "venv");
  CHECK("Python " + found["python"]["version"].get<std::string>() ==
        output_of({venv.python, "-V"}));
  CHECK(found["packages"] == Json{{"tiny", "1.0"}});
  CHECK(found["libraries"].contains("libsqlite3"));
}

TEST_CASE_METHOD(HookedJob, "the Python that did the work wins over a later one in a venv") {
  const auto record = [&](std::string_view cpu, const fs::path& prefix) {
    return fmt::format("{1}{0}{2}/bin/python{0}{2}{0}3.9.1{0}{0}{0}{0}\n", '\0', cpu,
                       prefix.native());
  };
  scratch.write("tool/pyvenv.cfg", "home = /usr/bin");
  scratch.write("report",
                record("50", scratch / "trainer") + record("3", scratch / "tool") + "0.1");
  CHECK(reported()["python"]["prefix"] == (scratch / "trainer").native());
}

TEST_CASE_METHOD(HookedJob, "without the hook, /proc gives the same answer") {
  const Venv venv(scratch, "venv");
  install(venv.site, "tiny", "1.0");
  install(scratch / "extra", "extra", "2.0");
  install(scratch / "editable", "editable", "3.0");
  write_file(venv.site / "editable.pth", (scratch / "editable").native());
  const Environment env{{"PATH", venv.prefix / "bin"}, {"PYTHONPATH", scratch / "extra"}};
  const auto seen = [&](Strings argv) {
    argv.insert(argv.end(), {"-c", report_and_wait});
    const Running job(argv, env, scratch.path());
    Observer observer({});
    observer.look({job.pid});
    return observer.changed_sections();
  };
  const std::string python = GENERATE(as<std::string>(), "python", system_python);
  output_of({python, "-c", "pass"}, hooked(env));
  Json from_outside = seen({python});
  for (const char* section : {"imported", "frameworks"}) {
    CHECK(from_outside[section].contains("unknown"));
    from_outside[section] = reported()[section];
  }
  CHECK(from_outside == reported());
  CHECK(seen({"venv/bin/python", "-X", "utf8", "-uI"})["packages"] ==
        Json{{"tiny", "1.0"}, {"editable", "3.0"}});
}

TEST_CASE_METHOD(HookedJob, "imported modules are traced to their distributions") {
  const Venv venv(scratch, "venv");
  for (const char* file : {"plain.py", "sklearn/__init__.py", "yaml/__init__.py", "shadowed.py",
                           "probed.py", "google/protobuf/__init__.py", "google/auth/__init__.py"}) {
    scratch.write(venv.site / file, "");
  }
  for (const char* name : {"plain", "shadowed", "probed", "PyYAML", "mine"}) {
    install(venv.site, name, "1");
  }
  install(venv.site, "scikit_learn", "1", "sklearn/__init__.py,,\n");
  install(venv.site, "protobuf", "1", "google/protobuf/__init__.py,,\n");
  install(venv.site, "google_auth", "1", "google/auth/__init__.py,,\n");
  write_file(venv.site / "PyYAML-1.dist-info/top_level.txt", "_yaml\nyaml\n");
  write_file(venv.site / "mine-1.dist-info/direct_url.json", R"({"dir_info": {"editable": true}})");
  scratch.write("project/shadowed.py", "");
  scratch.write("project/mine.py", "");
  output_of({venv.python, "-c",
             "import plain, sklearn, shadowed, google.protobuf, mine, importlib.util\n"
             "importlib.util.find_spec('probed')\nimport yaml"},
            hooked(), scratch / "project");
  CHECK(reported()["imported"] == Json{"mine", "plain", "protobuf", "pyyaml", "scikit-learn"});
  CHECK(reported()["frameworks"] == Json::object());
}

TEST_CASE_METHOD(HookedJob, "workers are counted by what a launcher gave them") {
  const auto count = [](const Environment& given, const Environment& own, int nodes = 1) {
    const Running process({"/bin/sh", "-c", "echo ready; read line"}, own);
    Observer observer({.variables = given, .nodes = nodes});
    observer.look({process.pid});
    return observer.changed_sections()["workers"]["count"];
  };
  CHECK(count({}, {{"OMPI_COMM_WORLD_SIZE", "4"}}) == 4);
  CHECK(count({}, {{"PMI_SIZE", "3"}, {"WORLD_SIZE", "many"}}) == 3);
  CHECK(count({{"WORLD_SIZE", "2"}}, {}, 2) == 2);
  CHECK(count({{"WORLD_SIZE", "2"}}, {{"LOCAL_WORLD_SIZE", "4"}}, 2) == 8);
  const Environment allocation{{"SLURM_NTASKS", "16"}, {"SLURM_STEP_ID", "0"}, {"PMI_SIZE", "16"}};
  CHECK(count(allocation, allocation) == 1);
  CHECK(count(allocation, {{"SLURM_NTASKS", "6"}, {"SLURM_STEP_ID", "1"}}) == 6);

  output_of({system_python, "-c", "pass"}, hooked({{"WORLD_SIZE", "5"}}));
  CHECK(reported()["workers"] == Json{{"count", 5}});
}

TEST_CASE_METHOD(HookedJob, "the hook leaves no trace in the job") {
  const Venv venv(scratch, "venv");
  const Strings show{venv.python, "-c", "import sys; print(sys.path, sorted(sys.modules))"};
  CHECK(output_of(show, hooked()) == output_of(show));
  CHECK(hooked(hooked({{"PYTHONPATH", "a"}})) == hooked({{"PYTHONPATH", "a"}}));

  Environment unwritable = hooked();
  unwritable["JOBCTL_PYTHON_REPORT"] = scratch / "no/such/folder";
  CHECK(output_of(show, unwritable) == output_of(show));

  Environment env;
  CHECK_FALSE(enable_python_hook(env, scratch.write("file", ""), scratch / "report", {}));
  CHECK(env.empty());
}

TEST_CASE_METHOD(HookedJob, "the user's own sitecustomize keeps working") {
  const Environment env{{"PYTHONPATH", scratch / "mine"}, {"PYTHONDONTWRITEBYTECODE", "1"}};
  scratch.write("mine/sitecustomize.py", "print('once')\nvalue = 7\n");
  CHECK(output_of({system_python, "-c", "import sitecustomize as s; print(s.value)"},
                  hooked(env)) == "once\n7");

  scratch.write("mine/sitecustomize.py", "raise ValueError('my fault')\n");
  const auto errors = [](const Environment& variables) {
    return run_and_capture({{system_python, "-c", "pass"}, variables}, Seconds(60)).errors;
  };
  CHECK_THAT(errors(hooked(env)), mentions("my fault"));
  CHECK(errors(hooked(env)) == errors(env));
}

TEST_CASE_METHOD(HookedJob, "editable installs resolve to the working copy") {
  const Venv venv(scratch, "project/.venv");
  const WorkingCopy copy{scratch / "project", scratch / "work"};
  for (const char* file : {"src/by_path.py", "mapped/__init__.py", "single.py"}) {
    scratch.write(copy.project_root / file, "where = 'live'");
    scratch.write(copy.copy_root / file, "where = 'copy'");
  }
  scratch.write("project/new/lacking.py", "where = 'live'");
  scratch.write("project/big/linked.py", "where = __file__.split('/')[-3]");
  fs::create_directory_symlink(scratch / "project/big", scratch / "work/big");
  fs::create_directory_symlink(venv.prefix, scratch / "work/.venv");
  const std::string project = copy.project_root;
  write_file(venv.site / "mine.pth",
             fmt::format("{0}/src\n{0}/new\n{0}/big\nimport __editable___mine_finder\n", project));
  write_file(venv.site / "__editable___mine_finder.py", fmt::format(R"(
import importlib.machinery, os, sys
MAPPING = {{"mapped": "{0}/mapped", "single": "{0}/single"}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING:
            return importlib.machinery.PathFinder.find_spec(name, [os.path.dirname(MAPPING[name])])
sys.meta_path.append(Finder)
)",
                                                                    project));
  install(copy.copy_root / "src", "mine", "0.1");

  const Strings show{scratch / "work/.venv/bin/python",
                     "-c",
                     "import sys; print(*(__import__(name).where for name in sys.argv[1:]))",
                     "by_path",
                     "mapped",
                     "single",
                     "lacking",
                     "linked"};
  CHECK(output_of(show, hooked({}, copy)) == "copy copy copy live project");
  const Json found = reported(copy);
  CHECK(found["python"]["executable"] == venv.python.native());
  CHECK(found["packages"] == Json{{"mine", "0.1"}});
  CHECK_THAT(found.dump(), !mentions(copy.copy_root));
  CHECK(output_of(show, hooked()) == "live live live live project");
}

TEST_CASE("a shell's Python is found through pyenv's shim") {
  const Scratch scratch;
  scratch.write_program("pyenv/shims/python3", "#!/bin/sh\nexit 1\n");
  for (const std::string version : {"3.9.2", "3.9.18"}) {
    const fs::path prefix = fs::path("pyenv/versions") / version;
    scratch.write_program(prefix / "bin/python3", "");
    scratch.write(prefix / "lib/python3.9/os.py", "");
    scratch.write(prefix / "include/python3.9/patchlevel.h",
                  "#define PY_VERSION_HEX 1\n#define PY_VERSION  \t\"" + version + "\"\n");
    install(scratch / prefix / "lib/python3.9/site-packages", "tiny", version);
  }
  scratch.write("pyenv/version", "3.9.2\n");
  scratch.write("project/.python-version", "3.9\n");
  Environment env{{"PATH", (scratch / "pyenv/shims").native() + ":/usr/bin"}};
  CHECK(fingerprint_shell(env, scratch.path())["packages"] == Json{{"tiny", "3.9.2"}});
  CHECK(fingerprint_shell(env, scratch / "project/sub")["python"]["version"] == "3.9.18");
  env["PYENV_VERSION"] = "system";
  CHECK(fingerprint_shell(env, scratch.path())["python"]["executable"] == system_python);
  CHECK(fingerprint_shell({{"PATH", scratch.path()}}, "/")["python"].is_null());
}

TEST_CASE_METHOD(HookedJob, "probing again gives the record until something drifts") {
  const Venv venv(scratch, "venv");
  install(venv.site, "tiny", "1.0");
  const Environment env{{"PATH", set_cards(scratch, R"({"gpus": [{}]})")}};
  output_of({venv.python, "-c", "import sqlite3"}, hooked());
  Json recorded = host_sections();
  recorded.update(reported());
  const fs::path library = scratch.write("lib/libmine.so.1.2", "");
  recorded["libraries"].update(libraries_of(scratch, {library}));
  recorded["gpus"] = gpus_section({first_card}, value_of(env, "PATH"));
  recorded["data"] = fingerprint_data({{"unknown", scratch.write("x.csv", "1")}}, {});
  recorded["code"] = {{"hash", "abc"}};
  CHECK(probe_again(recorded, env, scratch / "cache") == recorded);

  install(venv.site, "added", "2.0");
  fs::rename(library, scratch / "lib/libmine.so.1.3");
  scratch.write("x.csv", "22");
  set_cards(scratch, R"({"gpus": [{"driver_version": "590.1"}]})");
  const Json drifted = probe_again(recorded, env, scratch / "cache");
  CHECK(drifted["packages"] == Json{{"tiny", "1.0"}, {"added", "2.0"}});
  CHECK(drifted["libraries"]["libmine"]["version"] == "1.3");
  CHECK(drifted["data"]["unknown"]["bytes"] == 2);
  CHECK(drifted["gpus"][0]["driver"] == "590.1");

  remove_tree(venv.prefix);
  CHECK(probe_again(recorded, env, {})["python"].is_null());
  CHECK(probe_again(R"({"libraries": {"x": 1}})"_json, env, {})["libraries"].contains("unknown"));
}

}  // namespace jobctl::fingerprint
