#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/snapshot/contents.hpp"
#include "tests/common/snapshot/sandbox.hpp"

namespace jobctl::snapshot {

TEST_CASE_METHOD(Sandbox, "outside git all is copied but environments, caches and large files") {
  add({"train.py", "conf/a.yaml", "__pycache__/a.pyc", "env/pyvenv.cfg", "env/lib/x.py",
       "conda/conda-meta/history", "web/node_modules/a/index.js", "web/app.js", "model.bin"});
  write(".gitignore", "*.py\n");
  fs::resize_file(root / "model.bin", 11'000'000);
  shell("mkdir -p empty/inner; chmod +x train.py");

  const Manifest found = manifest();
  CHECK(copied(found) == Strings{".gitignore", "conf/a.yaml", "train.py", "web/app.js"});
  CHECK(linked(found) == Strings{"conda environment", "env environment", "model.bin large",
                                 "web/node_modules environment"});
  CHECK(found.folders == Strings{"empty/inner"});
  CHECK(find_file(found, "train.py")->executable);
  CHECK_FALSE(find_file(found, "conf/a.yaml")->executable);
  CHECK(store.read(find_file(found, "web/app.js")->hash) == "web/app.js");
  CHECK_FALSE(found.git);
}

TEST_CASE_METHOD(Sandbox, "an environment made in the project's own folder is linked") {
  add({"train.py", "pyvenv.cfg", "bin/activate", "lib/python3.11/site-packages/a.py", "src/a.py"});
  CHECK(linked(manifest()) == Strings{"bin environment", "lib environment"});
}

TEST_CASE_METHOD(Sandbox, "in git tracked and untracked files are copied, ignored ones linked") {
  add({"exp/train.py", "src/lib.py", "gone.py", "data/raw/a.csv", "build/kept.txt", "build/a.o",
       "only/a.o", "only/b.o"});
  write(".gitignore", "/data\nbuild/\n*.o\n");
  shell("git init -q; git add -f build/kept.txt");
  commit_all();
  add({"notes.txt"});
  fs::remove(root / "gone.py");
  request.workdir = root / "exp";

  const Manifest found = manifest();
  CHECK(found.root == root);
  CHECK(found.workdir == "exp");
  CHECK(copied(found) ==
        Strings{".gitignore", "build/kept.txt", "exp/train.py", "notes.txt", "src/lib.py"});
  CHECK(linked(found) == Strings{"build/a.o ignored", "data ignored", "only ignored"});
  CHECK(found.git->commit == shell("git rev-parse HEAD"));
  CHECK(found.git->branch == "main");
  CHECK(found.git->dirty);
}

TEST_CASE_METHOD(Sandbox, "the ignore files mean what they mean to git") {
  const Strings folders{"", "a/", "a/b/", "a/b/c/", "doc/", "x/doc/", "x/y/doc/", "lib/", "a/lib/"};
  const Strings names{"f.c",  "f.o",  "keep.o", "top",  "#h", "!b",   "sp ",   "sp",
                      "t1.x", "ta.x", "z.tmp",  "crlf", "b",  "mine", "local", ".dot"};
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      if (folder + name != "a/b") {
        add({folder + name});
      }
    }
  }
  write(".gitignore",
        "\xEF\xBB\xBF*.o\n!keep.o\n# f.c\n/top\n\\#h\n\\!b\nsp\\ \nt[0-9].x  \n**/doc/*.c\n"
        "a/**/z.tmp\ncrlf\r\n/lib/\n!lib/f.c\nx/y/**\n!x/y/doc/\n!x/y/doc/sp\nb/c\n/\n!\n");
  write("a/.gitignore", "!f.o\n/b/t?.x\nc/\n!mine\n.*\n");
  scratch.write("home/.config/git/ignore", "mine\n");
  shell("git init -q; echo local >> .git/info/exclude");

  const auto listed_by_git = [&] {
    const std::string listing = shell("git ls-files -zo --exclude-standard | tr '\\0' '|'");
    const auto paths = split(std::string_view(listing).substr(0, listing.size() - 1), '|');
    return Strings(paths.begin(), paths.end());
  };
  CHECK(copied(manifest()) == listed_by_git());
  CHECK(find_file(manifest(), "mine") == nullptr);

  scratch.write("home/rules", "f.c\n");
  shell("git config --global core.excludesFile '~/rules'");
  CHECK(copied(manifest()) == listed_by_git());
  CHECK(find_file(manifest(), "mine") != nullptr);
}

TEST_CASE_METHOD(Sandbox, ".jobctlignore links tracked files and takes back ignored ones") {
  add({"train.py", "papers/a.txt", "local.yaml"});
  write(".gitignore", "local.yaml\n");
  const std::string line_end = GENERATE("\n", "\r\n", "\r");
  write(".jobctlignore", replace_all("papers/\n!local.yaml\n", "\n", line_end));
  const bool in_git = GENERATE(false, true);
  if (in_git) {
    commit_all();
  }
  CHECK(copied(manifest()) == Strings{".gitignore", ".jobctlignore", "local.yaml", "train.py"});
  CHECK(linked(manifest()) == Strings{"papers ignored"});
}

TEST_CASE_METHOD(Sandbox, "a repository with no commit, a detached head and a worktree") {
  add({"train.py"});
  shell("git init -q");
  CHECK(manifest().git->commit.empty());
  CHECK(manifest().git->dirty);
  CHECK(copied(manifest()) == Strings{"train.py"});

  commit_all();
  shell("git checkout -q --detach; git worktree add -q -b side ../side");
  CHECK(manifest().git->branch.empty());
  CHECK_FALSE(manifest().git->dirty);

  request.workdir = scratch / "code/side";
  CHECK(copied(manifest()) == Strings{"train.py"});
  CHECK(manifest().git->branch == "side");
  CHECK(shell_in(copy().cwd(), "git rev-parse HEAD") == shell("git rev-parse HEAD"));
}

TEST_CASE_METHOD(Sandbox, "submodules and nested repositories follow their own ignore files") {
  add({"train.py", "../origin/model.py"});
  write("../origin/.gitignore", "*.so\n");
  write(".gitignore", "*.txt\n");
  shell("cd ../origin; git init -q; git add -A; git commit -qm work");
  shell("git init -q; git submodule -q add ../origin sub; rm -rf ../origin");
  commit_all();
  add({"sub/fast.so", "sub/words.txt", "nested/a.cfg", "nested/b.txt"});
  shell("cd nested; git init -q");

  CHECK(copied(manifest()) == Strings{".gitignore", ".gitmodules", "nested/a.cfg", "nested/b.txt",
                                      "sub/.gitignore", "sub/model.py", "sub/words.txt",
                                      "train.py"});
  CHECK(linked(manifest()) == Strings{"sub/fast.so ignored"});
  let_stamps_settle();
  CHECK_FALSE(manifest().git->dirty);
  write("sub/model.py", "edited");
  CHECK(manifest().git->dirty);
}

TEST_CASE_METHOD(Sandbox, "without an answer from git the ignore files still apply") {
  add({"train.py", "data/a.csv"});
  write(".gitignore", "data\n");
  commit_all();
  std::string cause = "command not found: git";
  SECTION("git is missing") {}
  SECTION("git refuses") {
    scratch.write_program("bin/git",
                          "#!/bin/sh\necho 'fatal: detected dubious ownership' >&2\nexit 128\n");
    cause = "dubious ownership";
  }
  request.environment["PATH"] = scratch / "bin";

  const Snapshot taken = take();
  CHECK(copied(*taken.manifest) == Strings{".gitignore", "train.py"});
  CHECK(linked(*taken.manifest) == Strings{"data ignored"});
  CHECK_FALSE(taken.manifest->git);
  CHECK_THAT(taken.warnings.at(0), mentions(cause));
}

TEST_CASE_METHOD(Sandbox, "the workdir is the project when its repository is not") {
  add({"top.py", "exp/train.py", "exp/a.o"});
  write(".gitignore", "*.o\n");
  request.workdir = root / "exp";
  SECTION("the repository ignores it") {
    write(".gitignore", "*.o\nexp\n");
    commit_all();
    CHECK(copied(manifest()) == Strings{"a.o", "train.py"});
    CHECK_FALSE(manifest().git);
  }
  SECTION("the repository is the home folder") {
    commit_all();
    request.environment["HOME"] = root;
    CHECK(copied(manifest()) == Strings{"train.py"});
    CHECK(manifest().git->commit == shell("git rev-parse HEAD"));
  }
  SECTION("the repository is too large") {
    commit_all();
    for (int i = 0; i < 60; ++i) {
      const std::string file = fmt::format("vendor/{}.c", i);
      write(file, "");
      fs::resize_file(root / file, 10'000'000);
    }
    CHECK(linked(manifest()) == Strings{"a.o ignored"});
    CHECK_FALSE(manifest().git->dirty);
    CHECK_THAT(take().warnings.at(0), mentions("is too large"));
  }
  CHECK(manifest().root == root / "exp");
}

TEST_CASE_METHOD(Sandbox, "crowds of data are linked as high as the code in them allows") {
  add({"train.py", "data/labels.csv", "src/pkg/a.py", "mixed/prepare.py", "kept/.gitkeep",
       "small/a.csv"});
  shell("git init -q; git add kept");
  add_many("data/train/cat", 1100, ".jpg");
  add_many("src/assets", 1100, ".png");
  add_many("kept", 1100, ".npy");
  for (int i = 0; i < 30; ++i) {
    add_many(fmt::format("mixed/class-{}", i), 300, ".jpg");
  }
  const Manifest found = manifest();
  CHECK(copied(found) == Strings{"mixed/prepare.py", "small/a.csv", "src/pkg/a.py", "train.py"});
  const Strings links = linked(found);
  REQUIRE(links.size() == 33);
  CHECK(Strings{links[0], links[1], links[2], links[32]} ==
        Strings{"data large", "kept large", "mixed/class-0 large", "src/assets large"});
}

TEST_CASE_METHOD(Sandbox, "code that has to be linked with a crowd gets a warning") {
  add({"images/resize.py"});
  commit_all();
  add_many("images", 5100, ".jpg");
  const Snapshot taken = take();
  CHECK(linked(*taken.manifest) == Strings{"images large"});
  CHECK_THAT(taken.warnings.at(0), mentions("later edits to the code"));
}

TEST_CASE_METHOD(Sandbox, "a huge folder is refused, with the ways out, before anything is read") {
  std::string cause;
  SECTION("many source files") {
    for (int i = 0; i < 7; ++i) {
      add_many(fmt::format("vendor/{}", i), 3000, ".c");
    }
    cause = "more than 20000 files to copy or link (most of it in vendor/)";
  }
  SECTION("a home folder") {
    add_many("src", 2100, ".py");
    request.environment["HOME"] = root;
    cause = "the home folder";
  }
  SECTION("the root") {
    request.workdir = "/";
    cause = "the whole file system";
  }
  CHECK_THROWS_WITH(take(), mentions(cause) && mentions(".jobctlignore") && mentions("git") &&
                                mentions("--workdir") && mentions("--in-place"));
  CHECK_THROWS_AS(take(), TooLarge);
  CHECK(store.list().empty());
}

TEST_CASE_METHOD(Sandbox, "credentials are linked and never stored") {
  const std::string header = std::string("-----BEGIN PRIVATE") + " KEY-----";
  add({".env", ".env.local", ".env.example", "deploy/id_rsa", "deploy/run.sh"});
  write("account.json", R"({"key": ")" + header + "\\n" + std::string(64, 'Q') + "\"}");
  write("parse.py", "HEADER = '" + header + "'\n");
  commit_all();
  const Manifest found = manifest();
  CHECK(copied(found) == Strings{".env.example", "deploy/run.sh", "parse.py"});
  CHECK(linked(found) ==
        Strings{".env secret", ".env.local secret", "account.json secret", "deploy/id_rsa secret"});
  CHECK(store.list().size() == found.files.size() + 1);
}

TEST_CASE_METHOD(Sandbox, "a small home folder is taken without its dotfiles and jobctl's state") {
  add({"train.py", ".bash_history", ".local/bin/tool", ".local/state/jobctl/db"});
  request.environment["HOME"] = root;
  request.own_folders = {root / ".local/state/jobctl"};
  CHECK(copied(manifest()) == Strings{"train.py"});
  CHECK(linked(manifest()) == Strings{".bash_history secret", ".local/bin secret"});
}

TEST_CASE_METHOD(Sandbox, "a store inside the project is not part of it") {
  add({"train.py"});
  Snapshotter inside(root / "objects", root / "cache");
  const std::string first = inside.take(request).id;
  let_stamps_settle();
  inside.take(request);
  CHECK(inside.take(request).id == first);
}

TEST_CASE_METHOD(Sandbox, "output folders keep only their source code and the job's inputs") {
  add({"train.py", "checkpoints/last.pt", "checkpoints/base.pt", "runs/1/train.py",
       "pkg/outputs/__init__.py", "pkg/outputs/io/__init__.py", "pkg/outputs/dump.npy",
       "conf/wandb/default.json", "exp/notes.txt", "exp/a/ckpt/1.pt", "exp/a/plot.png",
       "results/old.csv", "logs/tb/.gitkeep", "logs/seed.json", "corpus/logs/a.txt",
       "../disk/wandb/old", "../disk/set.csv"});
  write(".gitignore", "checkpoints\nexp\nruns\n*.npy\nresults\n");
  shell("ln -s ../disk disk; ln -s ../disk/wandb mlruns");
  commit_all();
  request.outputs = {"results", "new/figures/"};
  request.inputs = {root / "checkpoints/base.pt", root / "corpus"};

  const Snapshot taken = take();
  CHECK(copied(*taken.manifest) == Strings{".gitignore", "conf/wandb/default.json",
                                           "corpus/logs/a.txt", "pkg/outputs/__init__.py",
                                           "pkg/outputs/io/__init__.py", "train.py"});
  CHECK(linked(*taken.manifest) == Strings{"checkpoints/base.pt input", "disk/set.csv outside",
                                           "exp/a/plot.png ignored", "exp/notes.txt ignored"});
  CHECK(taken.manifest->outputs == Strings{"checkpoints", "disk/wandb", "exp/a/ckpt", "logs",
                                           "mlruns", "new/figures", "pkg/outputs", "results",
                                           "runs"});
  CHECK(taken.manifest->folders == Strings{"logs/tb"});
  CHECK(taken.manifest->symlinks.empty());
  REQUIRE(taken.warnings.size() == 1);
  CHECK_THAT(taken.warnings[0], mentions("logs/seed.json"));
}

TEST_CASE_METHOD(Sandbox, "a workdir inside an output folder is kept") {
  add({"runs/first/table.csv"});
  commit_all();
  request.workdir = root / "runs/first";
  CHECK(copied(manifest()) == Strings{"runs/first/table.csv"});
}

TEST_CASE_METHOD(Sandbox, "bad workdirs and output folders are named") {
  add({"model.pt"});
  request.outputs = {"."};
  CHECK_THROWS_WITH(take(), mentions("holds the workdir"));
  request.outputs = {"model.pt/x"};
  CHECK_THROWS_WITH(take(), mentions("model.pt is a file"));
  request.outputs = {scratch / "elsewhere"};
  CHECK_THAT(take().warnings.at(0), mentions("outside the project"));
  request.workdir = root / "nowhere";
  CHECK_THROWS_WITH(take(), mentions("nowhere is not a folder"));
}

TEST_CASE_METHOD(Sandbox, "odd names survive, and a FIFO is linked unread") {
  const Strings names{" a b.py", "-rf", "caf\xE9/\xFF.py", "line\nbreak", "q\"\\*"};
  add(names);
  commit_all();
  REQUIRE(::mkfifo((root / "pipe").c_str(), 0600) == 0);
  const WorkingCopy made = copy();
  CHECK(copied(made.manifest()) == names);
  CHECK(linked(made.manifest()) == Strings{"pipe special"});
  CHECK_FALSE(made.manifest().git->dirty);
  for (const std::string& name : names) {
    CHECK(read_file(made.root() / name) == name);
  }
  CHECK(list_written(made.manifest(), work()).empty());
}

TEST_CASE_METHOD(Sandbox, "what cannot be read is linked, with a warning") {
  add({"train.py", "closed.txt", "vault/a.txt", "shut/a.txt"});
  shell("chmod -R a+rX ../..; chmod 0 closed.txt vault; chmod 444 shut");
  request.store = false;
  struct WithoutRootsRights {
    WithoutRootsRights() { ::setfsuid(::geteuid() == 0 ? 65534 : ::geteuid()); }
    ~WithoutRootsRights() { ::setfsuid(::geteuid()); }
  };
  const WithoutRootsRights guard;
  const Snapshot taken = take();
  CHECK(linked(*taken.manifest) ==
        Strings{"closed.txt unreadable", "shut unreadable", "vault unreadable"});
  CHECK(taken.warnings.size() == 3);
}

TEST_CASE("paths above a file's folder are found in its text") {
  CHECK(find_parent_paths(R"(open("../data/a.csv"); f"{here}/../../b-1"; see ../notes.)") ==
        Strings{"../../b-1", "../data", "../notes"});
  CHECK(find_parent_paths(R"(join(here, '..', 'raw'); Path("..") / ".." / "sets")") ==
        Strings{"../../sets", "../raw"});
  CHECK(find_parent_paths("x[..., 0] a../b .../c from ..pkg import ../ .. '..").empty());
  CHECK(find_parent_paths(std::string("\0 ../data", 9)).empty());
}

}  // namespace jobctl::snapshot
