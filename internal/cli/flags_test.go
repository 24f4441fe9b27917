package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
)

// run runs the program, and returns its status and what it printed.
func run(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	oldArgs, oldOut, oldErr := os.Args, os.Stdout, os.Stderr
	defer func() { os.Args, os.Stdout, os.Stderr = oldArgs, oldOut, oldErr }()
	capture := func(stream **os.File) func() string {
		file, err := os.CreateTemp(t.TempDir(), "")
		if err != nil {
			t.Fatal(err)
		}
		*stream = file
		return func() string {
			file.Close()
			text, _ := os.ReadFile(file.Name())
			return string(text)
		}
	}
	out, errs := capture(&os.Stdout), capture(&os.Stderr)
	os.Args = append([]string{"lockstep"}, args...)
	status = Main()
	return status, out(), errs()
}

// expectRun runs one command, and returns what it printed on either stream.
func expectRun(t *testing.T, cmd *cobra.Command, args, stdin string, status int, want string) string {
	t.Helper()
	var out strings.Builder
	cmd.SetArgs(append([]string{}, strings.Fields(args)...)) // nil would mean the test's own
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	if got := program.Run(cmd); got != status || !strings.Contains(out.String(), want) {
		t.Errorf("%s %s: status %d, %q; want %d, %q", cmd.Name(), args, got, &out, status, want)
	}
	return out.String()
}

func TestATimeLimitIsMoreThanZero(t *testing.T) {
	expectRun(t, callCommand(), "x --call-timeout 0s -- absent", "", 2, "must be more than zero")
	expectRun(t, agreeCommand(), "calls.yaml --call-timeout -1s", "", 2, "must be more than zero")
	expectRun(t, toolsCommand(), "--timeout 0s -- absent", "", 2, "must be more than zero")
}

func TestAFlagWithOneValueIsNotRepeated(t *testing.T) {
	for flag, line := range map[string]string{
		"--spec":     "serve --spec a.yaml --spec b.yaml --upstream http://127.0.0.1:1",
		"--upstream": "serve --spec a.yaml --upstream http://127.0.0.1:1 --upstream=http://127.0.0.1:2",
		"--out":      "generate --out a --out b",
		"--timeout":  "tools --timeout 1s --timeout 2s -- true",
		"":           "serve --overlay a --overlay b --groups a --groups b --upstream-header a --upstream-header b",
	} {
		status, _, stderr := run(t, strings.Fields(line)...)
		refused := strings.Contains(stderr, flag+" is given more than once")
		if status != 2 || refused != (flag != "") {
			t.Errorf("%s: status %d, %s", line, status, stderr)
		}
	}
}
