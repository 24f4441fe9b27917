package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/approval"
)

// maxApprovalsAnswer is more than a full list of the largest requests.
const maxApprovalsAnswer = 64 << 20

func approvalsCommand() *cobra.Command {
	return group("approvals", "Show and decide the calls that wait for approval",
		approvalsListCommand(),
		approvalsDecideCommand("approve", "approved", "Let a call run once, when its actor sends it again"),
		approvalsDecideCommand("deny", "denied", "Refuse a call, or withdraw one of your own"),
	)
}

func approvalsListCommand() *cobra.Command {
	var source sourceFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list (--target NAME | --url URL)",
		Short: "Show your own waiting calls, and those that you may approve",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var list approval.List
			if err := source.askApprovals(cmd.Context(), http.MethodGet, "", &list); err != nil {
				return err
			}
			if asJSON {
				return say(cmd, "%s", approval.Printable(string(approval.JSON(list, jsontext.WithIndent("  ")))))
			}
			for _, r := range list.Requests {
				showRequest(cmd.OutOrStdout(), r)
			}
			switch {
			case list.More:
				return say(cmd, "more are waiting")
			case len(list.Requests) == 0:
				return say(cmd, "nothing is waiting")
			}
			return nil
		},
	}
	source.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func approvalsDecideCommand(verb, done, short string) *cobra.Command {
	var source sourceFlags
	cmd := &cobra.Command{
		Use:   verb + " ID (--target NAME | --url URL)",
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return program.Usagef("give the ID of one request")
			}
			path := "/" + url.PathEscape(args[0])
			var r approval.Request
			if err := source.askApprovals(cmd.Context(), http.MethodGet, path, &r); err != nil {
				return err
			}
			showRequest(cmd.OutOrStdout(), &r)
			if verb == "approve" && !confirmed(cmd) {
				return errors.New("not approved; the request still waits")
			}
			if err := source.askApprovals(cmd.Context(), http.MethodPost, path+"/"+verb, &r); err != nil {
				return err
			}
			return say(cmd, "%s", done)
		},
	}
	source.register(cmd)
	return cmd
}

func showRequest(w io.Writer, r *approval.Request) {
	head := fmt.Sprintf("%s needs approval by %s before %s", r.ID, r.By, r.ExpiresAt.Local().Format(time.DateTime))
	fmt.Fprintf(w, "%s\n%s\n\n", approval.Printable(head), r.Describe())
}

// confirmed gives a person at a terminal the time to read what was shown.
func confirmed(cmd *cobra.Command) bool {
	in, ok := cmd.InOrStdin().(*os.File)
	if !ok || !term.IsTerminal(int(in.Fd())) {
		return true
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Approve this call? [y/N] ")
	answer, _ := bufio.NewReader(in).ReadString('\n') // no answer means no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// askApprovals sends a request to the path below the server's approvals.
func (f *sourceFlags) askApprovals(ctx context.Context, method, path string, answer any) error {
	if err := f.resolve(nil); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, f.handshake)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, f.server.Root+wire.PathApprovals+path, nil)
	if err != nil {
		return err
	}
	resp, err := f.server.Client().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body := io.LimitReader(resp.Body, maxApprovalsAnswer)
	if resp.StatusCode == http.StatusOK {
		return json.UnmarshalRead(body, answer)
	}
	var refusal struct {
		Message string `json:"error"`
	}
	_ = json.UnmarshalRead(body, &refusal) // a proxy's page has no message
	message := f.server.Known.Secrets().Text(cmp.Or(refusal.Message, http.StatusText(resp.StatusCode)))
	err = fmt.Errorf("the server answered %d: %s", resp.StatusCode, approval.Printable(message))
	return f.advise(err, resp.StatusCode)
}
