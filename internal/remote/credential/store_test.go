package credential

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

var storedAuth = Auth{Provider: "token", Source: &TokenSource{Store: &struct{}{}}}

// Every later release must open the files under testdata.
func TestVersion1FileOpens(t *testing.T) {
	slot := Slot{filepath.Join("testdata", "v1"), OwnerTarget, "staging"}
	expect(t, open(t, storedAuth, Site{Endpoint: "https://staging.example.com", Slot: slot}), "fixture-token")
}

func TestStore(t *testing.T) {
	home := t.TempDir()
	site := Site{Endpoint: "https://a.example.com", Slot: Slot{home, OwnerTarget, "../a"}}
	slot := site.Slot
	refused := func(want string) {
		t.Helper()
		_, err := storedAuth.Open(site)
		wantError(t, err, want)
	}
	refused("lockstep credentials set --target ../a --stdin")

	if err := slot.Write("planted", site.Endpoint, false); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(home, "credentials", "*"))
	if len(files) != 1 {
		t.Fatalf("files = %q, want one", files)
	}
	if info, _ := os.Stat(files[0]); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode = %v", info.Mode())
	}
	running := open(t, storedAuth, site)
	if err := slot.Write("other", site.Endpoint, false); err == nil {
		t.Error("a second write needs no --replace")
	}
	if err := slot.Write("planted-2", site.Endpoint, true); err != nil {
		t.Fatal(err)
	}
	running.Refused("planted")
	expect(t, running, "planted")
	restarted := open(t, storedAuth, site)
	if restarted.generation == running.generation || next(t, restarted) != "planted-2" {
		t.Error("a replaced token is not a new generation")
	}

	site.Endpoint = "https://b.example.com"
	refused("is for the endpoint https://a.example.com")
	writeFile(t, files[0], `{"version":2,"token":{"sealed":"planted"}}`)
	refused("format version 2")
	writeFile(t, files[0], `{"version":1,"token":"planted`)
	refused("damaged")
	if err := slot.Remove(); err != nil {
		t.Fatal(err)
	}
	if err := slot.Remove(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("second Remove: %v", err)
	}
}
