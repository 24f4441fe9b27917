package api_test

import (
	"flag"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/api"
)

func parseSettings(args ...string) (opts api.Options, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	if err = opts.Flags(flags); err == nil {
		err = flags.Parse(args)
	}
	return opts, err
}

func TestAllowedHostSettings(t *testing.T) {
	t.Setenv("LOCKSTEP_BEARER_TOKEN", "secret")
	t.Setenv("LOCKSTEP_MCP_ALLOWED_HOSTS", "a.example.com,b.example.com:81")
	for args, want := range map[string]string{
		"": "a.example.com b.example.com:81",
		"--mcp-allowed-host c.example.com --mcp-allowed-host d.example.com": "c.example.com d.example.com",
	} {
		opts, err := parseSettings(strings.Fields(args)...)
		if err != nil {
			t.Fatal(err)
		}
		l := openLibrary(t, opts)
		var allowed []string
		for _, host := range []string{"a.example.com", "b.example.com:81", "c.example.com", "d.example.com"} {
			if l.byTool(readHours, "secret", "Host: "+host).status == 200 {
				allowed = append(allowed, host)
			}
		}
		if got := strings.Join(allowed, " "); got != want {
			t.Errorf("%q allows %q, want %q", args, got, want)
		}
	}
}

func TestOnlyThePolicyPermitsWrites(t *testing.T) {
	t.Setenv("LOCKSTEP_BEARER_TOKEN", "secret")
	t.Setenv("LOCKSTEP_MCP_ALLOW_WRITES", "true")
	for _, flag := range []string{"--mcp-allow-writes", "--mcp-allow-adhoc"} {
		if _, err := parseSettings(flag); err == nil {
			t.Errorf("%s is accepted", flag)
		}
	}
	opts, err := parseSettings()
	if err != nil {
		t.Fatal(err)
	}
	l := openLibrary(t, opts)
	read, write := l.everyWay(readHours, "secret"), l.everyWay(writeHours, "secret")
	if !read.says(200, `"actor":"default"`) || write.status != 403 {
		t.Errorf("read = %+v, write = %+v", read, write)
	}
	opts.Write = true
	if _, err := tryLibrary(t, opts); err == nil || !strings.Contains(err.Error(), "--stdio") {
		t.Errorf("--write over HTTP: error = %v", err)
	}
}

func TestFilesAreReadAgainAndVariablesOnce(t *testing.T) {
	tokens, policy := saveSetting(t, "tokens.json", agentToken), saveSetting(t, "policy.cedar", permitAll)
	t.Setenv("LOCKSTEP_BEARER_TOKENS_FILE", tokens)
	t.Setenv("LOCKSTEP_POLICY", policy)
	opts, err := parseSettings()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("LOCKSTEP_MCP_ALLOWED_HOSTS", "late.example.com")
	synctest.Test(t, func(t *testing.T) {
		l := openLibrary(t, opts)
		for _, step := range []struct {
			file, text, token string
			want              int
		}{
			{tokens, `{"agent": "new-secret"}`, "agent-secret", 401},
			{policy, "permit (principal, action, resourc);", "new-secret", 200},
			{tokens, `{"agent": "third-secret"}`, "new-secret", 401}, // though the policy is bad
			{tokens, `{"agent": "fourth`, "third-secret", 200},
			{policy, "", "third-secret", 403},
			{tokens, `{}`, "third-secret", 401},
			{tokens, `{ }`, "", 401},
		} {
			l.check(os.WriteFile(step.file, []byte(step.text), 0o600))
			time.Sleep(5 * time.Second)
			if got := l.everyWay(writeHours, step.token).status; got != step.want {
				t.Errorf("after writing %q, the token %q gets %d, want %d", step.text, step.token, got, step.want)
			}
		}
		l.check(os.WriteFile(tokens, []byte(`{"agent": "last"}`), 0o600))
		time.Sleep(5 * time.Second)
		if got := l.byTool(readHours, "last", "Host: late.example.com"); !got.says(403, "host") {
			t.Errorf("a host from a later variable gets %+v", got)
		}
	})
}

func TestUnknownActionStopsTheStart(t *testing.T) {
	const policy = "\n" + `permit (principal, action == Lockstep::Action::"borow", resource);`
	const want = `policy.cedar:2:48: unknown action "borow"; the nearest is "borrow"`
	_, err := tryLibrary(t, governed(t, api.Options{Tokens: agentToken}, policy))
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %s", err, want)
	}
}

func TestSchemaDialectReachesTheList(t *testing.T) {
	for dialect, want := range map[string]bool{"standard": true, "portable": false} {
		l := openLibrary(t, api.Options{Tokens: agentToken, SchemaDialect: dialect})
		list := l.listTools("agent-secret").Body.String()
		if got := strings.Contains(list, `"type":[`); got != want {
			t.Errorf("%s: a list of types is published: %t, want %t", dialect, got, want)
		}
	}
}

func TestZeroLimitIsNotTakenForTheDefault(t *testing.T) {
	t.Setenv("LOCKSTEP_BEARER_TOKEN", "secret")
	for _, setting := range []string{"--max-concurrent=0", "--call-wait=0", "--max-body-bytes=-1"} {
		opts, err := parseSettings(setting)
		if err == nil {
			_, err = tryLibrary(t, opts)
		}
		if err == nil || !strings.Contains(err.Error(), "more than zero") {
			t.Errorf("%s: error = %v", setting, err)
		}
	}
}
