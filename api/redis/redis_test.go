package redis

import (
	"bufio"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/runtime/state"
)

type lines chan string

func (l lines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// failingWith returns the URL of a store that answers every command with an error.
func failingWith(t *testing.T, answer string) string {
	listener := listen(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			for words := bufio.NewScanner(conn); words.Scan(); {
				if strings.HasPrefix(words.Text(), "*") { // a command is an array
					fmt.Fprintf(conn, "-%s\r\n", answer)
				}
			}
			conn.Close()
		}
	}()
	return "redis://:secret@" + listener.Addr().String()
}

func TestAStoreThatIsDownIsReportedAtStartInOurLog(t *testing.T) {
	gone := listen(t)
	gone.Close()
	log := make(lines, 100)
	store, err := open("redis://:secret@"+gone.Addr().String(), "test", slog.New(slog.NewJSONHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var logged string
	for len(log) > 0 {
		logged += <-log
	}
	for _, want := range []string{`"msg":"state store"`, `"ERROR","msg":"the shared state is out of reach"`} {
		if !strings.Contains(logged, want) || strings.Contains(logged, "secret") {
			t.Errorf("the log has %s, want %s and no password", logged, want)
		}
	}
}

func TestOnlyARefusalStopsTheStart(t *testing.T) {
	for answer, stops := range map[string]bool{
		"WRONGPASS invalid username-password pair or user is disabled.": true,
		"NOAUTH Authentication required.":                               true,
		"ERR DB index is out of range":                                  true,
		"LOADING Valkey is loading the dataset in memory":               false,
		"ERR max number of clients reached":                             false,
	} {
		store, err := open(failingWith(t, answer), "test", slog.New(slog.DiscardHandler))
		if err == nil {
			store.Close()
		}
		if (err != nil) != stops || stops && !strings.Contains(err.Error(), answer) {
			t.Errorf("%s: error = %v", answer, err)
		}
	}
}

func TestOnlyUniqueKeysCrossNamespaces(t *testing.T) {
	before, after := store{prefix: "lockstep:Notes:"}, store{prefix: "lockstep:Notes API:"}
	for key, shared := range map[string]bool{state.Unique + "task/1": true, "approvals:" + state.Unique: false} {
		if (before.key(key) == after.key(key)) != shared {
			t.Errorf("%s is kept as %s and %s", key, before.key(key), after.key(key))
		}
	}
}
