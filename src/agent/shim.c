/*
 * What in a charm container cannot wait for Node to start, or is beyond it. Build: gcc -static -Os -s
 *
 *   hookline-shim init [PORT NODE SCRIPT [ARG...]]   PID 1: opens the probe's port, runs the agent, reaps orphans
 *   hookline-shim mkfifo PATH...                     for the agent, since Node cannot make a pipe
 *   hookline-shim terminal COMMAND [ARG...]          for the agent: runs a command on a new terminal, and relays that
 *   hookline-shim stand-in SOCKET PID                for a warm start: takes the place of the Python that dispatch started
 *   any other name                                   a hook tool or juju-exec: relays the call to the agent
 *
 * tool-server.ts describes what passes over the socket.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* These repeat protocol/layout.ts and pod.ts; a test holds them equal. */
#define PROBE_PORT 38812
#define AGENT_SOCKET "/var/lib/juju/agent.socket"
#define AGENT_SCRIPT "/charm/bin/agent.cjs"
#define COPIED_NODE "/charm/runtime/bin/node"
#define IMAGE_NODE "/opt/hookline/node/bin/node"
#define PROBE_FD 3

/* The agent mostly waits, so a small heap and few threads are worth more than an optimising compiler. */
static char *node_flags[] = {"--max-semi-space-size=1", "--max-opt=1", "--v8-pool-size=1", "--expose-gc"};

static char chunk[1 << 16];

static _Noreturn void fail(const char *what, const char *subject) {
  const char *parts[] = {"ERROR ", what, subject, ": ", strerror(errno), "\n"};
  struct iovec line[6];
  for (int i = 0; i < 6; i++) line[i] = (struct iovec){(void *)parts[i], strlen(parts[i])};
  (void)!writev(STDERR_FILENO, line, 6);
  _exit(1);
}

/* One socket for both families, or IPv4 alone on a node without IPv6. */
static int listen_on(int port) {
  struct sockaddr_in6 any6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
  struct sockaddr_in any4 = {.sin_family = AF_INET, .sin_port = htons(port)};
  int on = 1, off = 0;
  for (int v6 = 1; v6 >= 0; v6--) {
    int fd = socket(v6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0);
    if (fd < 0) continue;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (v6) setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    struct sockaddr *address = v6 ? (struct sockaddr *)&any6 : (struct sockaddr *)&any4;
    if (bind(fd, address, v6 ? sizeof any6 : sizeof any4) == 0 && listen(fd, 64) == 0) return fd;
    close(fd);
  }
  fail("cannot open the readiness port", "");
}

static _Noreturn void exec_agent(char *node, char **script_and_args, int count) {
  int flags = sizeof node_flags / sizeof *node_flags;
  char *args[1 + flags + count + 1];
  args[0] = node;
  memcpy(args + 1, node_flags, sizeof node_flags);
  memcpy(args + 1 + flags, script_and_args, count * sizeof *args);
  args[1 + flags + count] = NULL;
  unsetenv("NODE_OPTIONS"); /* A base image's settings are meant for its own Node. */
  /* Fixed thresholds make glibc give back the memory of a large databag. Hooks inherit none of this. */
  setenv("GLIBC_TUNABLES", "glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=32768", 1);
  execv(node, args);
  fail("cannot start ", node);
}

static int exit_code(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

static int init(int argc, char **argv) {
  int custom = argc >= 3;
  /* Listening first makes the kubelet's first probe wait for the agent, rather than fail and come back in 5 s. */
  int probe = listen_on(custom ? atoi(argv[0]) : PROBE_PORT);
  if (probe != PROBE_FD) {
    dup2(probe, PROBE_FD);
    close(probe);
  }
  prctl(PR_SET_CHILD_SUBREAPER, 1); /* In a pod that shares its processes, PID 1 is another. */

  sigset_t awaited, original;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  sigaddset(&awaited, SIGINT);
  sigprocmask(SIG_BLOCK, &awaited, &original);

  pid_t agent = fork();
  if (agent < 0) fail("cannot start the agent", "");
  if (agent == 0) {
    sigprocmask(SIG_SETMASK, &original, NULL);
    if (custom) exec_agent(argv[1], argv + 2, argc - 2);
    exec_agent(access(COPIED_NODE, F_OK) == 0 ? COPIED_NODE : IMAGE_NODE, (char *[]){AGENT_SCRIPT}, 1);
  }
  close(PROBE_FD);

  for (;;) {
    int received = sigwaitinfo(&awaited, NULL), status;
    if (received == SIGTERM || received == SIGINT) kill(agent, SIGTERM);
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
      if (ended == agent) return exit_code(status);
  }
}

static int make_fifos(char **paths) {
  for (; *paths; paths++)
    if (mkfifo(*paths, 0600) < 0 && errno != EEXIST) fail("cannot create ", *paths);
  return 0;
}

/* `frame` has four bytes of room for the length. False when the agent has hung up, which its answer explains. */
static int send_frame(int agent, char *frame, size_t size) {
  uint32_t length = htonl(size - 4);
  memcpy(frame, &length, 4);
  for (ssize_t sent; size > 0; frame += sent, size -= sent)
    if ((sent = send(agent, frame, size, MSG_NOSIGNAL)) < 0) return 0;
  return 1;
}

static void send_call(int agent, const char *name, char **args) {
  const char *context = getenv("JUJU_CONTEXT_ID") ?: "";
  char cwd[PATH_MAX];
  if (!getcwd(cwd, sizeof cwd)) strcpy(cwd, "/");
  size_t size = 4 + strlen(name) + strlen(context) + strlen(cwd) + 3;
  for (char **arg = args; *arg; arg++) size += strlen(*arg) + 1;
  char *frame = size <= sizeof chunk ? chunk : malloc(size);
  if (!frame) fail("cannot call ", name);
  char *end = stpcpy(frame + 4, name) + 1;
  end = stpcpy(end, context) + 1;
  end = stpcpy(end, cwd) + 1;
  for (; *args; args++) end = stpcpy(end, *args) + 1;
  send_frame(agent, frame, size);
}

static void send_stdin(int agent) {
  ssize_t got;
  do {
    if ((got = read(STDIN_FILENO, chunk + 4, sizeof chunk - 4)) < 0) fail("cannot read stdin", "");
  } while (send_frame(agent, chunk, 4 + got) && got > 0);
}

static void receive(int agent, void *into, size_t size) {
  for (ssize_t got; size > 0; into = (char *)into + got, size -= got) {
    errno = ECONNRESET;
    if ((got = read(agent, into, size)) <= 0) fail("lost the unit's agent", "");
  }
}

/* Gives a message's letter. */
static char receive_header(int agent, uint32_t *number) {
  char header[5];
  receive(agent, header, sizeof header);
  memcpy(number, header + 1, 4);
  *number = ntohl(*number);
  return header[0];
}

static void write_chunk(int fd, size_t size) {
  for (ssize_t done = 0, wrote; (size_t)done < size; done += wrote)
    if ((wrote = write(fd, chunk + done, size - done)) < 0) fail("cannot write output", "");
}

static void relay(int agent, int fd, size_t size) {
  while (size > 0) {
    size_t part = size < sizeof chunk ? size : sizeof chunk;
    receive(agent, chunk, part);
    write_chunk(fd, part);
    size -= part;
  }
}

/* Like fork, but the child dies with this process. */
static pid_t fork_dependent(void) {
  pid_t parent = getpid(), child = fork();
  if (child < 0) fail("cannot start a process", "");
  if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)) _exit(1);
  return child;
}

/* Takes one message from the agent: keys, or the rows and columns in 16 bits each. */
static void pass_to_terminal(int master) {
  uint32_t number;
  if (receive_header(STDIN_FILENO, &number) == 'k') relay(STDIN_FILENO, master, number);
  else ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = number >> 16, .ws_col = number & 0xffff});
}

/* If this process is killed, the command dies, and its jobs see the terminal hang up. */
static int on_terminal(char **command) {
  int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  /* The slave stays open here too, so that the master never reads an end while the command runs. */
  int slave = master < 0 || unlockpt(master) < 0 ? -1 : open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (slave < 0) fail("cannot open a terminal", "");
  pass_to_terminal(master); /* The size comes first. */

  sigset_t ended, original;
  sigemptyset(&ended);
  sigaddset(&ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &ended, &original);
  pid_t child = fork_dependent();
  if (child == 0) {
    sigprocmask(SIG_SETMASK, &original, NULL);
    setsid();
    ioctl(slave, TIOCSCTTY, 0);
    for (int fd = 0; fd < 3; fd++) dup2(slave, fd);
    execvp(command[0], command);
    fail("cannot execute ", command[0]);
  }
  /* Input has a process of its own, since a command that is not reading may still be writing. */
  if (fork_dependent() == 0)
    for (close(STDERR_FILENO);;) pass_to_terminal(master);

  struct pollfd awaited[] = {{master, POLLIN, 0}, {signalfd(-1, &ended, 0), POLLIN, 0}};
  int status = 0;
  /* After the exit, take what the terminal holds and no more: a surviving child could write for ever. */
  for (int running = 1, reads_left = 64; reads_left > 0 && poll(awaited, 2, running ? -1 : 0) > 0; reads_left -= !running) {
    ssize_t got = awaited[0].revents ? read(master, chunk, sizeof chunk) : 0;
    if (got > 0) write_chunk(STDOUT_FILENO, got);
    if (awaited[1].revents && read(awaited[1].fd, chunk, sizeof chunk) > 0 && running)
      running = waitpid(child, &status, WNOHANG) != child;
  }
  return exit_code(status);
}

/* hookline_warm/client.py describes this. All signals are blocked already. */
static int stand_in(int server, pid_t hook) {
  sigset_t signals;
  memset(&signals, 0xff, sizeof signals); /* musl's sigfillset leaves out glibc's SIGRTMIN. */
  sigdelset(&signals, SIGCHLD);
  struct pollfd awaited[] = {{server, POLLIN, 0}, {signalfd(-1, &signals, 0), POLLIN, 0}};
  struct signalfd_siginfo received;
  int word = 1;
  send(server, &word, sizeof word, MSG_NOSIGNAL);
  while (!awaited[0].revents)
    if (poll(awaited, 2, -1) > 0 && awaited[1].revents && read(awaited[1].fd, &received, sizeof received) > 0)
      kill(hook, received.ssi_signo);

  ssize_t got = recv(server, &word, sizeof word, 0);
  /* A fork that died with our word unread resets the socket, and its status comes after that. */
  if (got < 0 && errno == ECONNRESET) got = recv(server, &word, sizeof word, 0);
  if (got != sizeof word) {
    /* The warm process was killed, so nobody can learn how the hook ends. It must neither run on nor run twice. */
    kill(-hook, SIGKILL);
    raise(SIGKILL);
  }
  int status = ~word;
  if (WIFSIGNALED(status)) {
    signal(WTERMSIG(status), SIG_DFL);
    sigemptyset(&signals);
    sigaddset(&signals, WTERMSIG(status));
    raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
  }
  return exit_code(status);
}

static int call_agent(const char *name, char **args) {
  const char *path = getenv("JUJU_AGENT_SOCKET_ADDRESS");
  if (!path || !*path) path = AGENT_SOCKET;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  int agent = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(agent, (struct sockaddr *)&address, sizeof address) < 0) fail("cannot reach the unit's agent at ", path);

  send_call(agent, name, args);
  for (;;) {
    uint32_t number;
    char kind = receive_header(agent, &number);
    if (kind == 'x') return number;
    if (kind == 'i') send_stdin(agent);
    else if (kind != 'f') relay(agent, kind == 'o' ? STDOUT_FILENO : STDERR_FILENO, number);
    else if (fork_dependent() == 0) {
      send_stdin(agent);
      return 0;
    }
  }
}

int main(int argc, char **argv) {
  if (argc < 1) return 2;
  const char *slash = strrchr(argv[0], '/'), *name = slash ? slash + 1 : argv[0];
  if (strcmp(name, "hookline-shim") == 0 && argc > 1) {
    if (strcmp(argv[1], "init") == 0) return init(argc - 2, argv + 2);
    if (strcmp(argv[1], "mkfifo") == 0) return make_fifos(argv + 2);
    if (strcmp(argv[1], "terminal") == 0 && argc > 2) return on_terminal(argv + 2);
    if (strcmp(argv[1], "stand-in") == 0 && argc == 4) return stand_in(atoi(argv[2]), atoi(argv[3]));
  }
  return call_agent(name, argv + 1);
}
