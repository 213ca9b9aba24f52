package store

import (
	"context"
	"database/sql"
	"regexp"
	"strings"

	"github.com/pressly/goose/v3"
)

// barRemovedPeople is migration 16. Format 9 erased a removed account's identities, so nothing kept its person from
// signing up again. The audit log still has the account's name, and each address that an admin gave it. Each of those
// becomes an identity that no account holds, which is how package account bars a person.
//
// It is written in Go because the two databases differ in how they search text and fold its case.
func barRemovedPeople() *goose.Migration {
	const insert = "INSERT INTO identities (identity, account) VALUES ($1, '') ON CONFLICT (identity) DO NOTHING"
	return goose.NewGoMigration(16, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		identities, err := identitiesOfRemovedAccounts(ctx, tx)
		if err != nil {
			return err
		}
		for _, identity := range identities {
			if _, err := tx.ExecContext(ctx, insert, strings.ToLower(identity)); err != nil {
				return err
			}
		}
		return nil
	}}, nil)
}

// grantedAddress finds the addresses in a detail such as "role member, linked to [slack:U1 email:mia@example.com]".
var grantedAddress = regexp.MustCompile(`[\[ ](email:[^ \]]+)`)

func identitiesOfRemovedAccounts(ctx context.Context, tx *sql.Tx) ([]string, error) {
	rows, err := tx.QueryContext(ctx, `SELECT action, subject, detail FROM audit
		WHERE action = 'grant' AND detail LIKE 'role %' OR action = 'revocation' AND detail = 'account'
		ORDER BY created_at, id`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	var removed []string
	addresses := map[string][]string{}
	for rows.Next() {
		var action, name, detail string
		if err := rows.Scan(&action, &name, &detail); err != nil {
			return nil, err
		}
		if action == "grant" {
			for _, match := range grantedAddress.FindAllStringSubmatch(detail, -1) {
				addresses[name] = append(addresses[name], match[1])
			}
			continue
		}
		removed = append(removed, "removed:"+name)
		removed = append(removed, addresses[name]...)
	}
	return removed, rows.Err()
}
