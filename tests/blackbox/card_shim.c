// Preloaded into proverd, this stands where the kernel would. It hands each access to a card's device nodes or to its
// register BAR over to card.py, so that the daemon opens, locks, reads, writes and maps with the code that ships.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <ucontext.h>
#include <unistd.h>

// card.py has the same list.
enum Node { USER, TO_CARD, FROM_CARD, REGISTER_BAR, OTHER };
enum { PAGE = 4096, TRAP_FLAG = 0x100, WAS_WRITE = 2 };

static enum Node node_of(int fd) {
  static const char *const names[] = {"/xdma0_user", "/xdma0_h2c_0", "/xdma0_c2h_0", "/resource0"};
  char link[32], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  const char *name = readlink(link, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
  enum Node node = USER;
  while (node < OTHER && !(name && strcmp(name, names[node]) == 0)) node++;
  return node;
}

// The XDMA driver pins pages for writing, whichever way the data goes.
static int is_writable(const void *buffer) {
  char first = *(const char *)buffer;
  struct iovec from = {&first, 1}, to = {(void *)buffer, 1};
  return process_vm_writev(getpid(), &from, 1, &to, 1, 0) == 1;
}

static ssize_t ask_card(enum Node node, int writes, void *buffer, size_t count, off64_t position) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path + 1, getenv("CARD_SOCKET"), sizeof address.sun_path - 2);
  const int card = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const uint64_t request[] = {node, writes, position, count, (uintptr_t)buffer, count == 0 || is_writable(buffer)};
  int64_t moved = -ENODEV;
  if (connect(card, (struct sockaddr *)&address, sizeof address.sun_family + 1 + strlen(address.sun_path + 1)) == 0) {
    send(card, request, sizeof request, MSG_NOSIGNAL);
    if (writes) send(card, buffer, count, MSG_NOSIGNAL);
    recv(card, &moved, sizeof moved, MSG_WAITALL);
    if (!writes && moved > 0) recv(card, buffer, moved, MSG_WAITALL);
  }
  close(card);
  if (moved < 0) errno = -moved;
  return moved < 0 ? -1 : moved;
}

ssize_t pread64(int fd, void *buffer, size_t count, off64_t position) {
  const enum Node node = node_of(fd);
  if (node != OTHER) return ask_card(node, 0, buffer, count, position);
  return ((typeof(&pread64))dlsym(RTLD_NEXT, "pread64"))(fd, buffer, count, position);
}

ssize_t pwrite64(int fd, const void *buffer, size_t count, off64_t position) {
  const enum Node node = node_of(fd);
  if (node != OTHER) return ask_card(node, 1, (void *)buffer, count, position);
  return ((typeof(&pwrite64))dlsym(RTLD_NEXT, "pwrite64"))(fd, buffer, count, position);
}

#ifdef __x86_64__
// The register page has no access rights. A fault opens it for one instruction, and the trap after that closes it.
static uint32_t *registers, *written;
static const uint32_t UNTOUCHED = 0x5a5a5a5a;

static void before_access(int number, siginfo_t *fault, void *context) {
  greg_t *cpu = ((ucontext_t *)context)->uc_mcontext.gregs;
  const uintptr_t offset = (uintptr_t)fault->si_addr - (uintptr_t)registers;
  if (offset > PAGE - 8 || offset % 4 != 0) return (void)signal(number, SIG_DFL);
  mprotect(registers, PAGE, PROT_READ | PROT_WRITE);
  uint32_t *word = registers + offset / 4;
  word[0] = word[1] = UNTOUCHED;
  written = cpu[REG_ERR] & WAS_WRITE ? word : NULL;
  if (!written && ask_card(REGISTER_BAR, 0, word, 4, offset) < 0) *word = UINT32_MAX;
  cpu[REG_EFL] |= TRAP_FLAG;
}

static void after_access(int number, siginfo_t *trap, void *context) {
  (void)number, (void)trap;
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
  if (written) ask_card(REGISTER_BAR, 1, written, written[1] == UNTOUCHED ? 4 : 8, 4 * (written - registers));
  mprotect(registers, PAGE, PROT_NONE);
}

void *mmap64(void *address, size_t length, int rights, int flags, int fd, off64_t offset) {
  if (fd < 0 || node_of(fd) != REGISTER_BAR) return mmap(address, length, rights, flags, fd, offset);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = before_access, .sa_flags = SA_SIGINFO}, NULL);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = after_access, .sa_flags = SA_SIGINFO}, NULL);
  return registers = mmap(address, length, PROT_NONE, flags, fd, offset);
}
#endif
