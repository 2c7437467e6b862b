"""usage: SEED COUNT [look]. Does random things to the files below its folder, and prints each
outcome. With `look` it changes nothing. Few names and many links make the operations collide."""

import ctypes
import errno
import os
import random
import stat
import subprocess
import sys

NAMES = "abcd"
FILE_MODES, FOLDER_MODES = (0o644, 0o600, 0o755, 0o444), (0o755, 0o700, 0o750, 0o555)
# Every time that is set on purpose lies before this.
LONG_AGO = 2_000_000
libc = ctypes.CDLL(None, use_errno=True)


class Operations:
    def __init__(self, seed):
        self.random, self.top = random.Random(seed), os.getcwd()
        self.held = [os.open(".", os.O_RDONLY)]
        self.said = []

    def pick(self, *choices):
        self.said.append(choice := self.random.choice(choices))
        return choice

    def path(self):
        draw = self.random
        names = draw.choices(NAMES, k=draw.choice([1, 1, 1, 2, 2, 3]))
        if draw.random() < 0.1:
            names.insert(draw.randrange(1, len(names) + 1), draw.choice([".", "..", ""]))
        starts = [f"{self.top}/", "/proc/self/cwd/", f"/proc/self/fd/{draw.choice(self.held)}/"]
        path = draw.choice(["", "", "", *starts]) + "/".join(names)
        # A link and `..` may lead anywhere.
        inside = f"{os.path.realpath(path)}/".startswith(f"{self.top}/")
        parent = os.path.realpath(os.path.dirname(path.rstrip("/")) or ".")
        if not (inside and f"{parent}/".startswith(f"{self.top}/")):
            return self.path()
        return self.pick(path)

    @staticmethod
    def described(found):
        is_file = stat.S_ISREG(found.st_mode)
        time = found.st_mtime if is_file and found.st_mtime < LONG_AGO else None
        return oct(found.st_mode), found.st_size if is_file else None, time

    def opened(self, flags):
        return os.fdopen(os.open(self.path(), flags | os.O_NONBLOCK, 0o640), "rb", buffering=0)

    def look_stat(self):
        return self.described(self.pick(os.stat, os.lstat)(self.path()))

    def look_read(self):
        with self.opened(self.pick(0, 0, os.O_NOFOLLOW)) as file:
            return file.read(), self.described(os.fstat(file.fileno()))

    def look_list(self):
        entries = os.scandir(self.pick(".", self.top) if self.pick(0, 1) else self.path())
        return sorted((e.name, e.is_dir(follow_symlinks=False), e.is_symlink()) for e in entries)

    def look_list_held(self):
        return sorted(os.listdir(self.pick(*self.held)))

    def look_link(self):
        return os.readlink(self.path())

    def look_access(self):
        return os.access(self.path(), self.pick(os.F_OK, os.R_OK, os.W_OK, os.X_OK))

    def look_enter(self):
        os.chdir(self.path() if self.pick(0, 1) else self.top)
        return os.getcwd(), os.readlink("/proc/self/cwd")

    def look_hold(self):
        self.held.append(os.open(self.path(), os.O_RDONLY | os.O_DIRECTORY))
        if len(self.held) > 3:
            os.close(self.held.pop(1))

    def look_run(self):
        path = self.path()
        return subprocess.run([path if "/" in path else f"./{path}", "x"], stdout=-1).stdout

    def write(self):
        more = self.pick(0, os.O_CREAT, os.O_CREAT, os.O_CREAT | os.O_EXCL)
        more |= self.pick(0, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW)
        file = os.open(self.path(), self.pick(os.O_WRONLY, os.O_RDWR) | more, 0o640)
        os.write(file, b"# %d\n" % self.random.randrange(1000))
        os.close(file)

    def truncate(self):
        os.truncate(self.path(), self.pick(0, 3))

    def make_folder(self):
        os.mkdir(self.path(), self.pick(0o755, 0o700))

    def remove(self):
        self.pick(os.unlink, os.rmdir)(self.path())

    def rename(self):
        here, there, flags = self.path(), self.path(), self.pick(0, 0, 1, 2)
        if libc.renameat2(-100, here.encode(), -100, there.encode(), flags):
            # Versions of Linux differ on which fault they name if a final slash is one of several.
            has_slash = here.endswith("/") or there.endswith("/")
            raise OSError(errno.ENOTDIR if has_slash else ctypes.get_errno(), "")

    def link(self):
        os.link(self.path(), self.path(), follow_symlinks=self.pick(False, True))

    def symlink(self):
        target = self.pick("", "", "../", f"{self.top}/") + self.pick(*NAMES, "a/b", "c/")
        os.symlink(target, self.path())

    def change_mode(self):
        path = self.path()
        mode = self.pick(*(FOLDER_MODES if os.path.isdir(path) else FILE_MODES))
        self.changing(path, lambda what: os.chmod(what, mode))

    def change_time(self):
        time = self.random.randrange(LONG_AGO)
        self.changing(self.path(), lambda what: os.utime(what, (time, time)))

    def changing(self, path, change):
        if self.pick("by path", "by descriptor") == "by path":
            return change(path)
        file = os.open(path, os.O_RDONLY)
        try:
            return change(file)
        finally:
            os.close(file)

    def one(self, only_looking):
        names = [name for name in vars(Operations) if name.startswith("look_")]
        if not only_looking:
            names += ["write", "make_folder", "remove", "rename"] * 2
            names += ["truncate", "link", "symlink", "change_mode", "change_time"]
        self.said = []
        try:
            os.getcwd()
            for held in self.held[1:]:
                os.stat(os.readlink(f"/proc/self/fd/{held}"))
        except OSError:
            # The manual promises nothing of a folder that is used after it was deleted.
            os.chdir(self.top)
            while self.held[1:]:
                os.close(self.held.pop())
        try:
            outcome = getattr(self, self.pick(*names))()
        except OSError as error:
            outcome = errno.errorcode[error.errno]
        return f"{[getattr(word, '__name__', word) for word in self.said]}: {outcome}"


def fill(folder, draw, depth=0):
    """A random project."""
    for name in NAMES:
        path, kind = f"{folder}/{name}", draw.choice("ffsdddl-" if depth < 2 else "fsl-")
        if kind == "d":
            os.mkdir(path)
            fill(path, draw, depth + 1)
            os.chmod(path, draw.choice(FOLDER_MODES))
        elif kind == "l":
            os.symlink("../" * draw.randint(0, depth) + draw.choice(NAMES), path)
        elif kind != "-":
            with open(path, "w") as file:
                file.write(f'#!/bin/sh\necho "$0" "$1" {draw.randrange(1000)}\n' * (kind == "s"))
                file.write(f"# {draw.randrange(10**6)}\n")
            os.chmod(path, draw.choice(FILE_MODES) if kind == "f" else 0o755)
            os.utime(path, (draw.randrange(LONG_AGO),) * 2)


if __name__ == "__main__":
    operations = Operations(int(sys.argv[1]))
    for _ in range(int(sys.argv[2])):
        print(operations.one(sys.argv[3:] == ["look"]))
