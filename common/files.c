#include "common/files.h"

#include "common/basics.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool failed_with(int error)
{
    errno = error;
    return false;
}

bool path_join(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX || failed_with(ENAMETOOLONG);
}

bool write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool read_all_at(int fd, void *data, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, offset + (off_t)done));
        if (count <= 0)
            return count < 0 ? false : failed_with(ENODATA);
        done += (size_t)count;
    }
    return true;
}

static char *read_open_file(int fd, size_t limit, size_t *size)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return NULL;
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > limit) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : S_ISREG(status.st_mode) ? EFBIG : EINVAL;
        return NULL;
    }
    *size = (size_t)status.st_size;
    char *data = calloc(*size + 1, 1);
    if (data && !read_all_at(fd, data, *size, 0)) {
        free(data);
        return NULL;
    }
    return data;
}

char *file_read(const char *path, size_t limit, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    char *data = read_open_file(fd, limit, size);
    close(fd);
    return data;
}

bool file_replace(const char *path, const void *data, size_t size)
{
    char draft[PATH_MAX];
    unsigned unique = (unsigned)hash_mix((uint64_t)getpid(), (uint64_t)clock_ns(CLOCK_REALTIME));
    if (snprintf(draft, sizeof draft, "%s.%08x.part", path, unique) >= PATH_MAX)
        return failed_with(ENAMETOOLONG);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    bool written = write_all(fd, data, size);
    /* Network file systems report a full disk only on close. */
    if (close(fd) == 0 && written && rename(draft, path) == 0)
        return true;
    int error = errno;
    unlink(draft);
    return failed_with(error);
}

bool folder_make_all(const char *path)
{
    char partial[PATH_MAX];
    if (snprintf(partial, sizeof partial, "%s/", path) >= PATH_MAX)
        return failed_with(ENAMETOOLONG);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(partial, F_OK) != 0 && mkdir(partial, 0777) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

bool install_prefix(char prefix[PATH_MAX], const char *own_directory)
{
    static const char inside_this_object;
    Dl_info symbol;
    struct link_map *object = NULL;
    bool in_library = dladdr1(&inside_this_object, &symbol, (void **)&object, RTLD_DL_LINKMAP) &&
                      object->l_name[0];
    if (!realpath(in_library ? object->l_name : "/proc/self/exe", prefix))
        return false;
    int levels = 2; /* the file's own name, and the first of the directory */
    for (const char *at = own_directory; *at; at++)
        levels += *at == '/';
    while (levels--) {
        char *slash = strrchr(prefix, '/');
        if (!slash)
            return failed_with(ENOENT);
        *slash = '\0';
    }
    return true;
}
