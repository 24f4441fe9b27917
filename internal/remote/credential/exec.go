package credential

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
)

const (
	defaultProgramTimeout = "30s"
	maxProgramTimeout     = 120 * time.Second
	// pipeGrace is how long a process that the program left behind may keep
	// its output open.
	pipeGrace = 250 * time.Millisecond
)

func fromProgram(command []string, timeout, endpoint string) (*Source, error) {
	if len(command) == 0 || !filepath.IsAbs(command[0]) {
		return nil, errors.New("auth: command must be a list that starts with an absolute path")
	}
	if _, err := strconv.Atoi(timeout); err == nil {
		timeout += "s"
	}
	limit, err := time.ParseDuration(cmp.Or(timeout, defaultProgramTimeout))
	if err != nil || limit < time.Second || limit > maxProgramTimeout {
		return nil, fmt.Errorf("auth: timeout is %q; it must be from 1s to 120s", timeout)
	}
	return &Source{
		Advice: fmt.Sprintf("the credential helper %s is run again for the next request", command[0]),
		fetch: func(ctx context.Context) (Token, error) {
			t, err := runHelper(ctx, command, limit, endpoint)
			if err != nil {
				return Token{}, fault.New(fault.Unauthorized, "credential helper %s: %v", command[0], err)
			}
			return t, nil
		},
	}, nil
}

// runHelper returns errors that quote nothing the program wrote, as that may be a token.
func runHelper(ctx context.Context, command []string, limit time.Duration, endpoint string) (Token, error) {
	input := fmt.Sprintf(`{"version":1,"endpoint":%s,"interactive":false}`+"\n", jsonval.AppendString(nil, endpoint))
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	output := &boundedOutput{stop: cancel}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.WaitDelay = strings.NewReader(input), output, pipeGrace
	switch err := cmd.Run(); {
	case output.over:
		return Token{}, fmt.Errorf("printed more than %d bytes", maxTokenBytes)
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return parseOutput(output.data)
	case ctx.Err() != nil:
		return Token{}, fmt.Errorf("did not finish within %s", limit)
	default:
		return Token{}, err
	}
}

func parseOutput(output []byte) (Token, error) {
	var answer struct {
		Version    int `json:"version"`
		Credential struct {
			Type  string `json:"type"`
			Token string `json:"token"`
		} `json:"credential"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	if json.Unmarshal(output, &answer) != nil || answer.Version != 1 || answer.Credential.Type != "bearer" {
		return Token{}, errors.New(`must print {"version":1,"credential":{"type":"bearer","token":...}}, ` +
			`with an optional RFC 3339 "expires_at"`)
	}
	value, err := clean(answer.Credential.Token)
	return Token{Value: value, expires: answer.ExpiresAt, renew: answer.ExpiresAt}, err
}

// boundedOutput collects a program's output, and stops one that prints too much.
type boundedOutput struct {
	data []byte
	over bool
	stop func()
}

func (o *boundedOutput) Write(p []byte) (int, error) {
	if len(o.data)+len(p) > maxTokenBytes {
		o.over = true
		o.stop()
		return 0, bytes.ErrTooLarge
	}
	o.data = append(o.data, p...)
	return len(p), nil
}
