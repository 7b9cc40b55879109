package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/digest"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/rawjson"
	"github.com/mcpprep/mcpprep/internal/base/secret"
)

const maxOperationID = 128

// Reconnect has a host reconnect, at most once for each operation id. With an
// error, nothing was sent; with a receipt, see its Err.
func (o Operations) Reconnect(ctx context.Context, connector Connector, request Request) (Receipt, error) {
	request, err := request.forReconnect()
	if err != nil {
		return Receipt{}, err
	}
	// A second caller waits here, and so gets the final receipt.
	lock, err := atomicfile.Lock(ctx, o.path(request.OperationID, ".lock"))
	if err != nil {
		return Receipt{}, err
	}
	defer lock.Close()

	receipt := newReceipt(connector, request)
	switch earlier, err := o.Receipt(request.OperationID); {
	case fault.Is(err, fault.NotFound):
		return o.dispatch(ctx, connector, request, receipt)
	case err != nil:
		return Receipt{}, err
	case earlier.RequestDigest != receipt.RequestDigest:
		conflict := fault.New(fault.Conflict, "operation-conflict", "the operation %q was asked for with other arguments", request.OperationID).
			WithHint("Use a new operation id.")
		conflict.OperationID = request.OperationID
		return Receipt{}, conflict
	default:
		return earlier, nil
	}
}

func (o Operations) dispatch(ctx context.Context, connector Connector, request Request, receipt Receipt) (Receipt, error) {
	if _, err := AskCapabilities(ctx, connector, request); fault.HasReason(err, reasonUnsupportedScope) {
		err = o.store(&receipt, Result{Unsupported, err.Error()})
		return receipt, err
	} else if err != nil {
		return Receipt{}, err
	}
	status, err := connector.Status(ctx, request)
	if err != nil {
		return Receipt{}, err
	}
	if err := request.Expect(status.SelectionDigest); err != nil {
		return Receipt{}, err
	}
	if err := o.store(&receipt, Result{Uncertain, "the host's answer was not recorded"}); err != nil {
		return Receipt{}, err
	}

	answered := receipt
	if o.store(&answered, send(ctx, connector, request)) != nil {
		return receipt, nil //nolint:nilerr // what is on record is what every later caller is told
	}
	return answered, nil
}

func send(ctx context.Context, connector Connector, request Request) Result {
	result, err := connector.Reconnect(ctx, request)
	switch {
	case err != nil:
		result = Result{Uncertain, err.Error()}
	case !result.Status.known():
		result = Result{Uncertain, fmt.Sprintf("the host answered with the unknown status %q", result.Status)}
	}
	result.Message = secret.Mask(secret.RedactURLs(result.Message), request.secrets())
	return result
}

// Expect refuses a selection that isn't the one that the request was made for.
func (r Request) Expect(selectionDigest string) error {
	if selectionDigest == r.ExpectedSelectionDigest {
		return nil
	}
	return fault.New(fault.Conflict, "stale-selection", "the host's selection digest is %q, not %s", selectionDigest, r.ExpectedSelectionDigest).
		WithHint("See what it has loaded with `mcpprep runtime status`. To move it to what is prepared, use `mcpprep runtime reload`.")
}

func (r Request) forReconnect() (Request, error) {
	id := r.OperationID
	switch {
	case id == "" || utf8.RuneCountInString(id) > maxOperationID || !utf8.ValidString(id) || strings.ContainsFunc(id, unprintable):
		return r, fault.New(fault.Invalid, "invalid-operation-id", "an operation id is 1 to %d printable characters", maxOperationID).
			WithHint("Give one of your choice with --operation-id.")
	case r.Scope == "":
		return r, fault.New(fault.Invalid, "invalid-scope", "a reconnect needs a scope").WithHint("Add --scope server, session or process.")
	case !digest.Valid(r.ExpectedSelectionDigest):
		return r, fault.New(fault.Invalid, "invalid-digest", "a reconnect needs the selection's digest, as sha256:HEX").
			WithHint("Give --expected-selection-digest what `mcpprep runtime status` shows.")
	}
	return r.normalize()
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) }

func newReceipt(connector Connector, request Request) Receipt {
	return Receipt{
		Schema:          receiptSchema,
		OperationID:     request.OperationID,
		Connector:       connector.Name(),
		Scope:           request.Scope,
		SelectionDigest: request.ExpectedSelectionDigest,
		RequestDigest: digest.JSON([]any{
			connector.Name(), rawjson.Decode[map[string]any](request.Target), rawjson.Decode[map[string]any](request.Options), request.Scope, request.ExpectedSelectionDigest,
		}),
		CreatedAt: time.Now().UTC(),
	}
}

// secrets returns the values under secret-looking names, which a host may quote back.
func (r Request) secrets() []string {
	return append(secretsIn("", rawjson.Decode[map[string]any](r.Target)), secretsIn("", rawjson.Decode[map[string]any](r.Options))...)
}

func secretsIn(name string, value any) (found []string) {
	switch value := value.(type) {
	case string:
		return secret.InEnvironment([]string{name + "=" + value})
	case []any:
		for _, item := range value {
			found = append(found, secretsIn(name, item)...)
		}
	case map[string]any:
		for name, field := range value {
			found = append(found, secretsIn(name, field)...)
		}
	}
	return found
}

const receiptSchema = "mcpprep/receipt-1"

// Receipt is the lasting record of one reconnect.
type Receipt struct {
	Schema      string `json:"schema"`
	OperationID string `json:"operation_id"`
	Result
	Connector       string `json:"connector"`
	Scope           Scope  `json:"scope"`
	SelectionDigest string `json:"selection_digest"`
	// RequestDigest stands for the target and the options, which may hold secrets.
	RequestDigest string    `json:"request_digest"`
	CreatedAt     time.Time `json:"created_at"`
	UpdatedAt     time.Time `json:"updated_at"`
}

// Err returns nil if the host accepted or completed the reconnect, and else the error that the receipt amounts to.
func (r Receipt) Err() error {
	var failure *fault.Error
	switch r.Status {
	case Accepted, Completed:
		return nil
	case Failed:
		failure = fault.New(fault.Failed, "reconnect-failed", "the reconnect failed: %s", r.Message).
			WithHint("Mend the cause, then try again with a new operation id.")
	case Unsupported:
		failure = fault.New(fault.Unsupported, reasonUnsupportedScope, "%s", r.Message).
			WithHint("A scope is never widened. Name one that the host supports, with a new operation id.")
	default:
		failure = fault.New(fault.Uncertain, "reconnect-uncertain", "the host may or may not have reconnected: %s", r.Message).
			WithHint("Look at `mcpprep runtime status` before you try again with a new operation id.")
	}
	failure.OperationID = r.OperationID
	failure.Recovery = "mcpprep runtime operation " + shellescape.Quote(r.OperationID)
	return failure
}

// Operations keeps a home's receipts, one file each.
type Operations struct {
	dir string
}

// NewOperations returns the receipts in home, which need not exist yet.
func NewOperations(home string) Operations { return Operations{filepath.Join(home, "operations")} }

// Receipt returns the receipt of an operation.
func (o Operations) Receipt(id string) (Receipt, error) {
	path := o.path(id, ".json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Receipt{}, fault.New(fault.NotFound, "unknown-operation", "there is no operation %q", id).
			WithHint("Nothing was sent under this id from this home, so it is safe to use.")
	}
	if err != nil {
		return Receipt{}, err
	}
	var receipt Receipt
	if json.Unmarshal(data, &receipt) != nil || receipt.Schema != receiptSchema {
		return Receipt{}, fault.New(fault.Uncertain, "damaged-receipt", "the receipt %s can't be read", path).
			WithHint("Look at `mcpprep runtime status`, and use a new operation id.")
	}
	return receipt, nil
}

func (o Operations) store(receipt *Receipt, result Result) error {
	receipt.Result, receipt.UpdatedAt = result, time.Now().UTC()
	return atomicfile.WriteJSON(o.path(receipt.OperationID, ".json"), receipt)
}

func (o Operations) path(id, extension string) string {
	return filepath.Join(o.dir, digest.Hex(digest.Bytes([]byte(id)))+extension)
}
