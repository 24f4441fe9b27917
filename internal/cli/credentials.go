package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/remote/credential"
	"github.com/lockstep/lockstep/internal/remote/target"
)

func credentialsCommand() *cobra.Command {
	return group("credentials", "Store, inspect and remove the tokens of targets and profiles",
		credentialsSetCommand(), credentialsStatusCommand(), credentialsRemoveCommand())
}

// slotFlags pick the owner of a stored token.
type slotFlags struct{ target, profile string }

func (f *slotFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.target, "target", "", "a server target of config.yaml, by `name`")
	cmd.Flags().StringVar(&f.profile, "profile", "", "a profile of config.yaml, by `name`")
	cmd.MarkFlagsMutuallyExclusive("target", "profile")
}

func (f *slotFlags) slot() (credential.Slot, error) {
	home, err := target.Home()
	switch {
	case f.target != "":
		return credential.Slot{Home: home, Owner: credential.OwnerTarget, Name: f.target}, err
	case f.profile != "":
		return credential.Slot{Home: home, Owner: credential.OwnerProfile, Name: f.profile}, err
	}
	return credential.Slot{}, program.Usagef("give --target NAME or --profile NAME")
}

// stores returns the stores of config.yaml: the one that the flags name, or else all.
func (f *slotFlags) stores() ([]credential.Site, error) {
	config, err := target.Load()
	if err != nil {
		return nil, err
	}
	slot, _ := f.slot() // zero if none is named
	var choices []string
	for _, store := range config.Stores() {
		if store.Slot == slot {
			return []credential.Site{store}, nil
		}
		choices = append(choices, fmt.Sprintf("--%s %s", store.Slot.Owner, store.Slot.Name))
	}
	if *f == (slotFlags{}) {
		return config.Stores(), nil
	}
	return nil, fmt.Errorf("%s does not use a stored token; use %s", slot, strings.Join(append(choices,
		"an entry whose auth is {provider: token, source: {store: {}}}"), ", or "))
}

func credentialsSetCommand() *cobra.Command {
	var owner slotFlags
	var stdin, replace bool
	cmd := &cobra.Command{
		Use:   "set (--target NAME | --profile NAME) --stdin [--replace]",
		Short: "Store a token read from standard input",
		Args:  noTokenArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			slot, err := owner.slot()
			if err != nil {
				return err
			}
			if !stdin {
				return program.Usagef("give --stdin, and the token on standard input")
			}
			stores, err := owner.stores()
			if err != nil {
				return err
			}
			endpoint := stores[0].Endpoint
			if _, err := credential.ParseURL(endpoint); err != nil {
				return fmt.Errorf("%s: its endpoint %w", slot, err)
			}
			token, err := credential.ReadToken(cmd.InOrStdin())
			if err != nil {
				return fmt.Errorf("standard input: %w", err)
			}
			if err := slot.Write(token, endpoint, replace); err != nil {
				return err
			}
			return say(cmd, "%s: stored for %s; restart any bridge that uses it", slot, endpoint)
		},
	}
	owner.register(cmd)
	cmd.Flags().BoolVar(&stdin, "stdin", false, "read the token from standard input")
	cmd.Flags().BoolVar(&replace, "replace", false, "overwrite a token that is already stored")
	return cmd
}

// noTokenArgs is cobra.NoArgs without the echo, as the argument may be a token.
func noTokenArgs(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return errors.New("set takes no argument: the token goes on standard input")
	}
	return nil
}

func credentialsStatusCommand() *cobra.Command {
	var owner slotFlags
	cmd := &cobra.Command{
		Use:   "status [--target NAME | --profile NAME]",
		Short: "Say which tokens are stored, without printing or sending them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stores, err := owner.stores()
			if err == nil && len(stores) == 0 {
				cmd.PrintErrln("no target or profile uses a stored token")
			}
			for _, store := range stores {
				err = errors.Join(err, printStatus(cmd, store.Slot, store.Endpoint))
			}
			return err
		},
	}
	owner.register(cmd)
	return cmd
}

func printStatus(cmd *cobra.Command, slot credential.Slot, endpoint string) error {
	stored, err := slot.Read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return say(cmd, "%s: no token; run `%s`", slot, slot.SetCommand())
	case err != nil:
		return err
	case stored.Endpoint != endpoint:
		return say(cmd, "%s: unusable, as it was stored for %s and the endpoint has changed; run `%s --replace`",
			slot, stored.Endpoint, slot.SetCommand())
	}
	return say(cmd, "%s: stored for %s, generation %s", slot, stored.Endpoint, stored.Generation)
}

func credentialsRemoveCommand() *cobra.Command {
	var owner slotFlags
	cmd := &cobra.Command{
		Use:   "remove (--target NAME | --profile NAME)",
		Short: "Delete a stored token, and those it was exchanged for",
		Args:  cobra.NoArgs,
		// No configuration is read, so a token can be removed after its entry.
		RunE: func(cmd *cobra.Command, _ []string) error {
			slot, err := owner.slot()
			if err != nil {
				return err
			}
			if err := slot.Remove(); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s has no stored token", slot)
			} else if err != nil {
				return err
			}
			return say(cmd, "%s: removed", slot)
		},
	}
	owner.register(cmd)
	return cmd
}
