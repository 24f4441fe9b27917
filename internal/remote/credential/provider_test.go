package credential

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// TestMain lets the test binary stand in for a credential helper.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "helper" {
		helper(os.Args[2], os.Args[3])
		return
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	m.Run()
}

// helper appends its input to the file log, and prints output with the number
// of the run in place of "#".
func helper(log, output string) {
	input, _ := io.ReadAll(os.Stdin)
	before, _ := os.ReadFile(log)
	_ = os.WriteFile(log, append(before, input...), 0o600)
	fmt.Fprint(os.Stderr, "planted")
	switch output {
	case "fail":
		fmt.Print("planted")
		os.Exit(3)
	case "hang":
		time.Sleep(time.Minute)
	case "flood":
		for {
			fmt.Print(strings.Repeat("planted", 1000))
		}
	}
	fmt.Print(strings.ReplaceAll(output, "#", fmt.Sprint(strings.Count(string(before), "\n")+1)))
}

func helperAuth(t *testing.T, output string) (auth Auth, log string) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	log = filepath.Join(t.TempDir(), "log")
	return Auth{Provider: "exec", Command: []string{self, "helper", log, output}}, log
}

func printed(expiry string) string {
	return `{"version":1,"credential":{"type":"bearer","token":"run-#"}` + expiry + "}\n"
}

func open(t *testing.T, a Auth, site Site) *Source {
	t.Helper()
	s, err := a.Open(site)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// next returns the token that a request would carry, or the error's text.
func next(t *testing.T, s *Source) string {
	token, err := s.Token(t.Context())
	if err != nil {
		return "error: " + err.Error()
	}
	return token.Value
}

func expect(t *testing.T, s *Source, want string) {
	t.Helper()
	if got := next(t, s); got != want {
		t.Errorf("token = %q, want %q", got, want)
	}
}

func expectError(t *testing.T, s *Source, want string) {
	t.Helper()
	_, err := s.Token(t.Context())
	wantError(t, err, want)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "planted") {
		t.Errorf("got %v, want an error with %q and no secret", err, want)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestReadToken(t *testing.T) {
	const utf16 = "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"
	for _, text := range []string{"abc", "abc\n", "abc\r\n", "\uFEFFabc\r\n", utf16, " abc \n"} {
		if got, err := ReadToken(strings.NewReader(text)); got != "abc" {
			t.Errorf("ReadToken(%q) = %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "\n", "abc\n\n", "abc\r\nHost: x", strings.Repeat("a", maxTokenBytes+1)} {
		if got, err := ReadToken(strings.NewReader(text)); err == nil {
			t.Errorf("ReadToken(%.20q) = %.20q, want an error", text, got)
		}
	}
}

func TestEnvIsFixedAtStart(t *testing.T) {
	t.Setenv("TOKEN", "first")
	s := open(t, Auth{Provider: "token", Source: &TokenSource{Env: "TOKEN"}}, Site{})
	t.Setenv("TOKEN", "second")
	s.Refused("first")
	expect(t, s, "first")
}

func TestFileIsRereadOncePerRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // so that no second passes
		dir := t.TempDir()
		s := open(t, Auth{Provider: "token", Source: &TokenSource{File: "token"}}, Site{Dir: dir})
		expectError(t, s, "cannot read the token file")
		writeFile(t, filepath.Join(dir, "token"), "first\n")
		expect(t, s, "first")
		writeFile(t, filepath.Join(dir, "token"), "second\n")
		expect(t, s, "first")
		s.Refused("first")
		expect(t, s, "second")
		writeFile(t, filepath.Join(dir, "token"), "")
		s.Refused("first") // a late refusal of the old token
		expect(t, s, "second")
		s.Refused("second")
		expectError(t, s, "missing or empty")
	})
}

func TestHelperRunsOnceForConcurrentCallersAndAgainAfterRefusal(t *testing.T) {
	auth, log := helperAuth(t, printed(""))
	s := open(t, auth, Site{Endpoint: "https://api.example.com"})
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { expect(t, s, "run-1") })
	}
	callers.Wait()
	s.Refused("run-1")
	expect(t, s, "run-2")
	input, _ := os.ReadFile(log)
	const want = `{"version":1,"endpoint":"https://api.example.com","interactive":false}` + "\n"
	if string(input) != want+want {
		t.Errorf("the helper read %s", input)
	}
}

func TestExpiredTokenIsReplacedOnce(t *testing.T) {
	auth, log := helperAuth(t, printed(`,"expires_at":"2001-01-01T00:00:00Z"`))
	expectError(t, open(t, auth, Site{}), "so did its replacement")
	if input, _ := os.ReadFile(log); strings.Count(string(input), "\n") != 2 {
		t.Errorf("the helper ran with %s, want twice", input)
	}
}

func TestHelperFailures(t *testing.T) {
	for output, want := range map[string]string{
		"fail":    "exit status 3",
		"hang":    "did not finish within 1s",
		"flood":   "more than 65536 bytes",
		"planted": "must print",
		`{"version":2,"credential":{"type":"bearer","token":"planted"}}`:    "must print",
		`{"version":1,"credential":{"type":"basic","token":"planted"}}`:     "must print",
		`{"version":1,"credential":{"type":"bearer","token":""}}`:           "missing or empty",
		`{"version":1,"credential":{"type":"bearer","token":"planted\nx"}}`: "line break",
	} {
		auth, _ := helperAuth(t, output)
		if output == "hang" {
			auth.Timeout = "1"
		}
		expectError(t, open(t, auth, Site{}), want)
	}
}

func TestOpenRefuses(t *testing.T) {
	abs := []string{t.TempDir()}
	for _, tt := range []struct {
		auth Auth
		want string
	}{
		{Auth{}, "must be anonymous, token or exec"},
		{Auth{Provider: "token"}, "exactly one"},
		{Auth{Provider: "token", Source: &TokenSource{Env: "A", File: "b"}}, "exactly one"},
		{Auth{Provider: "token", Source: &TokenSource{Env: "LOCKSTEP_TEST_UNSET_VARIABLE"}}, "missing or empty"},
		{Auth{Provider: "anonymous", Source: &TokenSource{Env: "A"}}, "belongs to the provider token"},
		{Auth{Provider: "token", Command: abs}, "belong to the provider exec"},
		{Auth{Provider: "exec", Command: []string{"print-token"}}, "absolute path"},
		{Auth{Provider: "exec", Command: abs, Timeout: "121s"}, "from 1s to 120s"},
		{Auth{Provider: "exec", Command: abs, Timeout: "500ms"}, "from 1s to 120s"},
	} {
		if _, err := tt.auth.Open(Site{}); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%+v: %v, want %q", tt.auth, err, tt.want)
		}
	}
}

func TestParseURL(t *testing.T) {
	for text, valid := range map[string]bool{
		"https://api.example.com/v1":    true,
		"http://localhost:1":            true,
		"http://127.0.0.2":              true,
		"http://[::1]:1":                true,
		"http://api.example.com":        false,
		"http://localhost.example.com":  false,
		"https://u:planted@example.com": false,
		"https://example.com?":          false,
		"https://example.com#":          false,
		"example.com":                   false,
		"ftp://localhost":               false,
		"":                              false,
	} {
		if _, err := ParseURL(text); (err == nil) != valid || err != nil && strings.Contains(err.Error(), "planted") {
			t.Errorf("ParseURL(%q): %v", text, err)
		}
	}
}
