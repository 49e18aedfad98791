//go:build cluster

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rankle/engine/record"
	"rankle/stdlib/variables"
	"rankle/store"
	"rankle/test/testenv"
)

func TestCluster(t *testing.T) {
	if !clusterEnter(t) {
		return
	}
	clusterStart(t)
	type step struct {
		name string
		run  func(*clusterUser)
	}
	for group, steps := range map[string][]step{
		"ssh": {
			{"verdicts", clusterVerdictsOverSSH}, {"unreachable", clusterUnreachable}, {"variables", clusterVariables},
			{"killed agent", clusterKilledAgent("--ssh", "node1,node2")}, {"cut connection", clusterCutConnection},
			{"walled in the first collective", clusterWalled}, {"a job", clusterJobOverSSH},
		},
		"slurm": {
			{"verdicts from a login node", clusterVerdictsUnderSlurm}, {"in an allocation", clusterInAllocation},
			{"queued and cancelled", clusterQueuedAndCancelled}, {"stopped in the queue", clusterStoppedInQueue},
			{"killed agent", clusterKilledAgent("--slurm", "-N2")}, {"watched nodes meet", clusterWatchedNodesMeet},
		},
	} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			for _, step := range steps {
				t.Run(step.name, func(t *testing.T) {
					user := &clusterUser{T: t, home: t.TempDir()}
					if group == "slurm" {
						clusterAwait(t, "two idle nodes", func() bool { return clusterShell(t, "sinfo -h -o '%D %t' 2>&1 || true") == "2 idle" })
					}
					step.run(user)
					user.expectNothingLeft(group == "slurm")
				})
			}
		})
	}
}

// clusterUser is someone with a RANKLE_HOME. Every process of their stacks carries a mark.
type clusterUser struct {
	*testing.T
	home string
}

func (u *clusterUser) mark() string { return "RANKLE_TEST_MARK=" + u.home }

func (u *clusterUser) addStack(name string, flags ...string) {
	u.Helper()
	args := slices.Concat([]string{"stack", "add", name, "--python", testenv.Python(u), "--env", u.mark()}, flags)
	if result := testenv.Rankle(u, u.home, args...); result.Code != 0 {
		u.Fatal(result.Stderr)
	}
}

func (u *clusterUser) command(flags ...string) *exec.Cmd {
	scenario := filepath.Join(testenv.Root(), "test", "e2e", "testdata", "cluster", "ways.star")
	return testenv.Command(u, u.home, append([]string{"run", scenario, "--json", "--device", "cpu"}, flags...)...)
}

// begin starts a run. The function that it gives waits for the run, and checks its exit code and verdicts.
func (u *clusterUser) begin(command *exec.Cmd) func(code int, verdicts ...record.Verdict) record.Run {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Start(); err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { _ = command.Process.Kill() })
	return func(code int, verdicts ...record.Verdict) (run record.Run) {
		u.Helper()
		_ = command.Wait()
		_ = json.Unmarshal(stdout.Bytes(), &run)
		var got []record.Verdict
		for _, cell := range run.Cells {
			got = append(got, cell.Verdict)
			u.Logf("%s: %s: %s %s", cell.Stack, cell.Verdict, cell.Summary, cell.Details)
		}
		if command.ProcessState.ExitCode() != code || !slices.Equal(got, verdicts) {
			u.Fatalf("got %v and %s, want %v and exit %d\n%s", got, command.ProcessState, verdicts, code, &stderr)
		}
		return run
	}
}

// awaitEvent waits until the user's latest run has stored so many events that hold the text.
func (u *clusterUser) awaitEvent(text string, count int) {
	u.Helper()
	archive, err := store.Open(u.home)
	if err != nil {
		u.Fatal(err)
	}
	defer archive.Close()
	clusterAwait(u.T, text, func() bool {
		events, _ := archive.Events("last", 0, 0)
		return len(slices.DeleteFunc(events, func(e record.Event) bool { return !strings.Contains(e.Text, text) })) >= count
	})
}

func (u *clusterUser) expectNothingLeft(orJob bool) {
	u.Helper()
	clusterAwait(u.T, "the agents and ranks to end", func() bool { return len(clusterProcesses(u.mark())) == 0 })
	if orJob {
		clusterAwait(u.T, "the job to leave the queue", func() bool { return clusterShell(u.T, "squeue -h -n rankle") == "" })
	}
}

// expectThreeVerdicts runs a pass, a hang and a crash with one rank on each node.
func (u *clusterUser) expectThreeVerdicts(stack string) record.Run {
	u.Helper()
	command := u.command("--stack", stack, "--warm", "-p", "way=pass", "-p", "way=hang", "-p", "way=crash")
	run := u.begin(command)(1, record.Pass, record.Hang, record.Crash)
	if places := run.Cells[0].Placement; places[0].Host != "node1" || places[1].Host != "node2" {
		u.Errorf("the ranks ran at %+v", places)
	}
	if hang, crash := run.Cells[1], run.Cells[2]; !hang.Proved || !slices.Equal(crash.Culprits, []int{1}) {
		u.Errorf("the hang is proved: %v; the crash's culprits: %v", hang.Proved, crash.Culprits)
	}
	return run
}

const clusterAwkward = `-x 'a' "b" $HOME $(false) \n !`

// clusterChattySetUp makes a script that prints, reads its input, and differs between the nodes.
func clusterChattySetUp(u *clusterUser) string {
	return testenv.Write(u, `set $up 'it'.sh`, "seq 20000; cat; printf ':: ready'; export CCL_NODE=$(hostname)\n")
}

func clusterExpectSetUp(u *clusterUser, cell record.Cell) {
	u.Helper()
	for _, fingerprint := range cell.Fingerprints {
		if got := fingerprint.Fields["env.CCL_TEXT"]; got != clusterAwkward {
			u.Errorf("rank %d got %q", fingerprint.Rank, got)
		}
	}
	if !slices.Contains(cell.Notices, "the nodes differ in env.CCL_NODE: node1 on rank 0; node2 on rank 1") {
		u.Errorf("no warning of the nodes' difference in %q", cell.Notices)
	}
}

func clusterVerdictsOverSSH(u *clusterUser) {
	u.addStack("pair", "--ssh", "node1,node2", "--source", clusterChattySetUp(u), "--env", "CCL_TEXT="+clusterAwkward)
	clusterExpectSetUp(u, u.expectThreeVerdicts("pair").Cells[0])
}

// The trigger comes from the shell, and the first stack has a setting of its own.
func clusterVariables(u *clusterUser) {
	u.addStack("near", "--source", testenv.Write(u, "setup.sh", "export CCL_NEAR=1\n"))
	u.addStack("far", "--ssh", "node1,node2")
	command := testenv.Command(u, u.home, "run", testenv.Write(u, "shapes.star", inheritedScenario), "--json", "--device", "cpu", "--stack", "near", "--stack", "far")
	others := variables.Assignments(variables.Settings(variables.OfShell()))
	command.Env = slices.DeleteFunc(command.Env, func(setting string) bool { return slices.Contains(others, setting) })
	command.Env = append(command.Env, "TORCH_DISTRIBUTED_DEBUG=DETAIL")
	run := u.begin(command)(1, record.Error, record.Pass)
	archiveWants(u.T, fmt.Sprint(run.Cells[1].Notices), "do not get your shell's TORCH_DISTRIBUTED_DEBUG=DETAIL")
	u.addStack("other", "--ssh", "node2")
	replayed := u.begin(testenv.Command(u, u.home, "replay", run.ID, "--json", "--stack", "other"))(1, record.Error)
	if dragged := replayed.Cells[0].Fingerprints[0].Fields["env.CCL_NEAR"]; dragged != "" || run.Cells[0].Inherited.Stack["CCL_NEAR"] != "1" {
		u.Errorf("the other stack got CCL_NEAR=%q from %+v", dragged, run.Cells[0].Inherited)
	}
}

func clusterUnreachable(u *clusterUser) {
	u.addStack("closed", "--ssh", "node1,closed")
	u.addStack("stranger", "--ssh", "stranger")
	u.addStack("open", "--ssh", "node2")
	command := u.command("--warm", "--stack", "closed", "--stack", "stranger", "--stack", "open")
	run := u.begin(command)(3, record.CouldNotRun, record.CouldNotRun, record.Pass)
	if !strings.Contains(run.Cells[0].Summary, "Connection refused") || !strings.Contains(run.Cells[1].Summary, "Host key verification failed") {
		u.Error("the summaries do not give ssh's reasons")
	}
	if doctor := testenv.Rankle(u, u.home, "doctor", "stranger"); doctor.Code != 3 || !strings.Contains(doctor.Stdout, "accept the host's key") {
		u.Errorf("doctor: %+v", doctor)
	}
}

// With lazy connections gloo, like NCCL and oneCCL, first needs its network inside the program.
func clusterWalled(u *clusterUser) {
	u.addStack("walled", "--ssh", "node1,node2", "--env", "GLOO_SOCKET_IFNAME=walled", "--env", "TORCH_GLOO_LAZY_INIT=1")
	cell := u.begin(u.command("--stack", "walled", "--warm"))(3, record.CouldNotRun).Cells[0]
	archiveWants(u.T, cell.Summary+strings.Join(cell.Details, " "), "ways.star:7", "GLOO_SOCKET_IFNAME")
}

func clusterKilledAgent(where ...string) func(*clusterUser) {
	return func(u *clusterUser) {
		u.addStack("pair", where...)
		expect := u.begin(u.command("--stack", "pair", "--warm", "-p", "way=loop", "-p", "way=pass"))
		u.awaitEvent("looping", 2)
		for pid, line := range clusterProcesses(u.mark()) {
			if strings.Contains(line, "\x00rankle-agent\x00") {
				_ = syscall.Kill(pid, syscall.SIGKILL)
				break
			}
		}
		expect(3, record.CouldNotRun, record.Pass)
	}
}

func clusterCutConnection(u *clusterUser) {
	cut, end := clusterRelay(u.T)
	defer end()
	u.addStack("pair", "--ssh", "node1,relayed")
	expect := u.begin(u.command("--stack", "pair", "-p", "way=loop"))
	u.awaitEvent("looping", 2)
	cut()
	expect(3, record.CouldNotRun)
}

func clusterVerdictsUnderSlurm(u *clusterUser) {
	u.addStack("job", "--ssh", "node2", "--slurm", "-p main -N 2", "--source", clusterChattySetUp(u), "--env", "CCL_TEXT="+clusterAwkward)
	clusterExpectSetUp(u, u.expectThreeVerdicts("job").Cells[0])
}

func clusterInAllocation(u *clusterUser) {
	u.addStack("here", "--slurm", "")
	command := u.command("--stack", "here", "--warm", "--ranks", "3", "--ranks-per-node", "2")
	// rankle itself runs in a step that holds a node, as a user's interactive shell does.
	inside := exec.Command("salloc", slices.Concat([]string{"-Q", "-N2", "--ntasks-per-node=2", "srun", "-N1", "-n1"}, command.Args)...)
	inside.Env = command.Env
	var hosts []string
	for _, place := range u.begin(inside)(0, record.Pass).Cells[0].Placement {
		hosts = append(hosts, place.Host)
	}
	if fmt.Sprint(hosts) != "[node1 node1 node2]" {
		u.Errorf("the ranks ran on %v", hosts)
	}
}

// clusterOccupy takes both nodes until the function that it gives is called.
func clusterOccupy(u *clusterUser) func() {
	clusterShell(u.T, "salloc -Q -N2 --exclusive --no-shell -J other")
	release := func() { clusterShell(u.T, "scancel -n other") }
	u.Cleanup(release)
	return release
}

func clusterQueuedAndCancelled(u *clusterUser) {
	release := clusterOccupy(u)
	u.addStack("job", "--slurm", "-N2")
	expect := u.begin(u.command("--stack", "job", "--warm", "-p", "way=loop", "-p", "way=pass"))
	clusterAwait(u.T, "a wait longer than hang_after", func() bool {
		var waited int
		_, _ = fmt.Sscan(clusterShell(u.T, "squeue -h -n rankle -O PendingTime"), &waited)
		return waited > 8
	})
	u.awaitEvent("queued", 1)
	release()
	u.awaitEvent("looping", 2)
	clusterShell(u.T, "scancel -n rankle")
	expect(3, record.CouldNotRun, record.Pass)
}

func clusterStoppedInQueue(u *clusterUser) {
	clusterOccupy(u)
	u.addStack("near", "--slurm", "-N2")
	u.addStack("far", "--slurm", "-N2", "--ssh", "node1")
	for _, stack := range []string{"near", "far"} {
		for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
			command := u.command("--stack", stack)
			expect := u.begin(command)
			clusterAwait(u.T, "the job to be queued", func() bool { return clusterShell(u.T, "squeue -h -n rankle") != "" })
			if _ = command.Process.Signal(signal); signal == os.Kill {
				expect(-1)
			} else {
				expect(130, record.Interrupted)
			}
			u.expectNothingLeft(true)
		}
	}
}
