package scaffold

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestDownload serves one version of a stand-in for lockstep from a directory.
func TestDownload(t *testing.T) {
	const goMod = "module github.com/lockstep/lockstep\n\ngo 1.26.0\n\nrequire example.com/library v1.0.0\n"
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name, content := range map[string]string{"go.mod": goMod, "go.sum": "example.com/library v1.0.0 h1:x\n"} {
		w, _ := files.Create(lockstep + "@v0.1.0/" + name)
		_, _ = w.Write([]byte(content))
	}
	files.Close()
	proxy := t.TempDir()
	versions := filepath.Join(proxy, lockstep, "@v")
	if err := os.MkdirAll(versions, 0o777); err != nil {
		t.Fatal(err)
	}
	served := map[string]string{".info": `{"Version":"v0.1.0"}`, ".mod": goMod, ".zip": archive.String()}
	for suffix, content := range served {
		if err := os.WriteFile(filepath.Join(versions, "v0.1.0"+suffix), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for name, value := range map[string]string{
		"GOPROXY": "file:///" + strings.TrimPrefix(filepath.ToSlash(proxy), "/"), "GONOPROXY": "none",
		"GOSUMDB": "off", "GOMODCACHE": t.TempDir(), "GOFLAGS": "-modcacherw",
	} {
		t.Setenv(name, value)
	}

	source, err := download(t.Context(), "v0.1.0")
	if err != nil {
		t.Fatal(err)
	}
	mod, err := source.goMod("example.com/new")
	if err != nil || bytes.Contains(mod, []byte("replace")) {
		t.Errorf("goMod() = %s, %v; want no replacement", mod, err)
	}
	both := string(mod) + string(source.sums)
	for _, want := range []string{
		lockstep + " v0.1.0\n", "example.com/library v1.0.0 // indirect",
		"example.com/library v1.0.0 h1:x\n", lockstep + " v0.1.0 h1:", lockstep + " v0.1.0/go.mod h1:",
	} {
		if !strings.Contains(both, want) {
			t.Errorf("go.mod and go.sum lack %q:\n%s", want, both)
		}
	}

	for version, want := range map[string]string{
		"v0.2.0":       "v0.2.0 cannot be downloaded",
		"(devel)":      "no version",
		"":             "no version",
		"v0.1.0+dirty": "no version",
	} {
		if _, err := download(t.Context(), version); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("download(%q) = %v, want %q", version, err, want)
		}
	}
}
