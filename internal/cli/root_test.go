package cli

import (
	"log"
	"os"
	"strings"
	"testing"
)

// net/http quotes the stray bytes of a response through the standard logger.
func TestStandardLogIsDropped(t *testing.T) {
	var logged strings.Builder
	args, writer := os.Args, log.Writer()
	defer func() { os.Args = args; log.SetOutput(writer) }()
	os.Args = []string{"lockstep", "--version"}
	log.SetOutput(&logged)
	status := Main()
	if log.Print("Bearer planted"); status != 0 || logged.Len() > 0 {
		t.Errorf("status %d, logged %q", status, logged.String())
	}
}
