package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/runtime/auth"
)

const defaultKeyFile = "token-key.json"

func tokenCommand() *cobra.Command {
	return group("token", "Make short-lived signed tokens for --data-token-trust",
		tokenKeygenCommand(), tokenSignCommand())
}

func tokenKeygenCommand() *cobra.Command {
	var key, trust, issuer, audience string
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make a signing key and add it to a trust file",
		Long: "Keygen writes a private key, and adds its public half to the trust file that a server\n" +
			"reads through --data-token-trust. Keys already in the trust file stay valid.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			kid, err := auth.GenerateKey(key, trust, issuer, audience)
			if err != nil {
				return err
			}
			return say(cmd, "wrote key %s to %s; serve with --data-token-trust %s", kid, key, trust)
		},
	}
	cmd.Flags().StringVar(&key, "key", defaultKeyFile, "private key `file` to create")
	cmd.Flags().StringVar(&trust, "trust", "token-trust.json", "trust `file` to create or add to")
	cmd.Flags().StringVar(&issuer, "issuer", "",
		"`name` of the tokens' issuer (default: the trust file's, else lockstep)")
	cmd.Flags().StringVar(&audience, "audience", "",
		"`name` of the service they are for (default: the trust file's, else lockstep)")
	return cmd
}

func tokenSignCommand() *cobra.Command {
	var key, subject string
	var lifetime time.Duration
	var scopes, given []string
	cmd := &cobra.Command{
		Use:   "sign --subject NAME",
		Short: "Print a token for the actor principal:NAME",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if subject == "" {
				return program.Usagef("--subject is required")
			}
			if cmd.Flags().Changed("scope") { // even if it is empty, which must not lift the restriction
				given = append(given, "scope="+strconv.Quote(strings.Join(scopes, " ")))
			}
			claims, err := parseClaims(given)
			if err != nil {
				return program.Usagef("--claim: %w", err)
			}
			signer, err := auth.ReadSigner(key)
			if err != nil {
				return err
			}
			token, err := signer.Sign(subject, lifetime, claims)
			if err != nil {
				return err
			}
			return say(cmd, "%s", token)
		},
	}
	cmd.Flags().StringVar(&key, "key", defaultKeyFile, "private key `file` from keygen")
	cmd.Flags().StringVar(&subject, "subject", "", "`name` of the token's holder")
	cmd.Flags().DurationVar(&lifetime, "ttl", time.Hour, "how long the token lasts, from 1m to 24h")
	cmd.Flags().StringSliceVar(&scopes, "scope", nil, "hold the token to these OAuth `scopes`")
	cmd.Flags().StringArrayVar(&given, "claim", nil,
		"a further claim, as `NAME=VALUE`; VALUE is JSON, or else text; a repeated NAME makes a list")
	return cmd
}

func parseClaims(given []string) (map[string]any, error) {
	lists := map[string][]any{}
	for _, pair := range given {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("want NAME=VALUE, not %q", pair)
		}
		value, err := jsonval.Decode([]byte(text))
		if err != nil {
			value = text
		}
		lists[name] = append(lists[name], value)
	}
	claims := map[string]any{}
	for name, values := range lists {
		claims[name] = values
		if len(values) == 1 {
			claims[name] = values[0]
		}
	}
	return claims, nil
}
