//go:build release && unix

package project

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// fromDocumentToCall does, in an empty directory, what a new user does with the
// programs in bin.
func fromDocumentToCall(t *testing.T, bin string, env ...string) {
	root, _ := filepath.Abs(checkout)
	env = append(env, "PATH="+bin+":"+os.Getenv("PATH"), "LOCKSTEP_BEARER_TOKEN=secret", "LOCKSTEP_TOKEN=secret")
	s := shell{t, t.TempDir(), env}
	for _, program := range []string{"lockstep", "graphd"} {
		s.expect(program+" --version", program+" version v")
		s.expect(program+" completion bash", "__start_"+program)
	}
	s.expect("lockstep __complete gen", "generate")
	s.run("lockstep init shop --spec " + root + "/examples/items/openapi.yaml")
	s.dir += "/shop"
	if strings.Contains(s.run("cat go.mod"), root) {
		t.Error("the new module depends on this checkout")
	}
	s.run("rm -r gen && go generate && go build .")
	url := "http://" + s.serve("./shop")
	s.expect("lockstep tools --url "+url, "get_item")
	s.expect(`lockstep call get_item '{"id":7}' --url `+url+" 2>&1 || true", "not_implemented")

	url = "http://" + s.serve("graphd --demo")
	s.expect(`LOCKSTEP_TOKEN=$(cat .demo/agent.token) lockstep call schema '{"graph":"space"}' --url `+url,
		"schema_source")
}

func TestInstallFromAnArchive(t *testing.T) {
	dist := t.TempDir()
	platform := runtime.GOOS + "/" + runtime.GOARCH
	shell{t, checkout, []string{"DIST=" + dist}}.run("make dist VERSION=v0.0.1 PLATFORMS=" + platform)
	name := fmt.Sprintf("lockstep_v0.0.1_%s_%s", runtime.GOOS, runtime.GOARCH)
	shell{t, dist, nil}.run("shasum -a 256 -c SHA256SUMS && tar -xzf " + name + ".tar.gz")
	fromDocumentToCall(t, filepath.Join(dist, name))
}

// Git may use no protocol but file, so the module cannot come from anywhere else.
func TestInstallThroughAGitURL(t *testing.T) {
	root, _ := filepath.Abs(checkout)
	bin, path := t.TempDir(), strings.TrimSuffix(module, "/")
	env := []string{
		"GOBIN=" + bin, "GOPRIVATE=" + path, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + path,
	}
	commit := strings.TrimSpace(shell{t, checkout, nil}.run("git rev-parse HEAD"))
	shell{t, t.TempDir(), env}.run("go install " + module + "cmd/...@" + commit)
	fromDocumentToCall(t, bin, env...)
}
