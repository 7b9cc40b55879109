package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyEvidentSecretsAreFoundOnACommandLine(t *testing.T) {
	const random = "Zk3pQ9xT2mL8vB4nR7cAa1Ws"
	secrets := []string{
		"--api-key|sk-abc", "--api-key=abc", "--accessToken|abc", "--password|hunter2", "--db-pass|hunter2", "--key|" + random,
		"--api-key|0f8fad5b-d9cb-469f-a165-70867728950e", "--secret-key|/" + random + "/x+y",
		"sk-proj-" + random, "-k|ghp_" + random, "https://example.com/mcp/tvly-" + random, "-e|PGPASSWORD=hunter2", "--env=GITHUB_TOKEN=abc",
		"--header|Authorization: Bearer abc", "--header|Authorization:Bearer abc", "--header|X-Api-Key:abc", `--config|{"url":"x","apiKey":"abc"}`,
		"https://example.com/mcp?a=b&api_key=abc", "Server=db;Password=x;", "-c|exec server --verbose --token abc", "-----BEGIN RSA PRIVATE KEY-----",
		"-p|hunter2", "-phunter2", "-p=hunter2", "-P|P@ssword", "-w|s3cret!", "-a|Admin@123", "-t|a1b2c3", "-k|aBcDeFgH", "-s|Summer-2024", "-p|123456",
		"-u|root|-p|secret", "-psecret|-uroot", "--username=me|-w|123456", "-U|me@example.com|-P|my.pass", "-u|$_|-p|secret",
		"-u|me:secret", "-ume:secret", "--user=me:secret", "-u|$_:secret", "-c|mysql -u root -p'secret' db", "-c|curl -u me:secret x",
		"-u|john.doe|-p|Summer", "-U|sa|-Pwinter", "--uid|sa|-p|winter", "-pw|winter", "--db-pw|winter", "--password|12345",
		"-p|password", "-p|changeme", "-a|my-secret-pw", "-p|pass1", "-p|abc123", "-p|summer-2024", "-p|s3cret", "-u|admin:admin", "-u|admin:1234",
		"-p|postgres", "-proot", "-w|Admin", "-u|root|-p|1234", "-uroot|-p0000", "-u|sa|-P|123", "-P|3306|-u|root|-p|4711", "-h|db|-p|swordfish", "--database=shop|-pwinter",
		"-h|localhost|-p|6379|-a|foobared", "-h|db|-p|5432|-W|sunshine", "--host|db|--port|3306|-p|sunshine", "-h|db|-p|my_pass",
	}
	ordinary := []string{
		"-p|8080", "-k|5", "--max-tokens|100", "--key-file|/x", "--key|/etc/tls/key", "--private-key|id.pem", "--token-env|GH", "--api-key|OPENAI_API_KEY",
		"--commit|ffa161c0d9cb469fa16570867728950effa161c0", "--project|0f8fad5b-d9cb-469f-a165-70867728950e", "/home/me/" + random,
		"--project-key|ABC", "--auth|oauth", "--no-password|stdio", "--token|--verbose", "--token|$_", "--token|me:$_", "--api-key=$_", "--credentials|~/creds",
		"--header|Authorization: Bearer $_", "-c|server --token \"$TOKEN\"", "-e|GITHUB_TOKEN", "sk-learn-documentation-mcp-server",
		"registry.example.com/acme/secret:latest", "--public-key|" + random, "--tokenizer|gpt2", "https://example.com/?sort_key=name", "--secret|op://vault/item/field",
		"-p|./dir", "-p|.", "-p|src/v2", "-t|stdio", "-t|streamable-http", "-t|300000", "-t|30s", "-t|listFiles,readFile", "-p|us-east-1", "-p|3.12",
		"-p|127.0.0.1:8080:80/tcp", "-t|example.com/acme/db2:1.2", "-t|node:20-alpine", "-p|@acme/tool@1.2.0", "-a|https://example.com", "-w|notes2.md", "-p|$_", "-p$_",
		"-u|me|-p|5432", "-u|me|-t|stdio", "-u|me|-w|/app", "-u|me|-port|80|-watch", "-u|server.py|-p|default", "-u|1000:1000|-w|app", "-u|me:$_",
		"-u|jdbc:postgresql://db/app", "-u|db.example.com:5432", "-port=8080", "-transport=stdio", "-p|--verbose", "-c|mkdir -p dist && cp -a src \"$OUT\"",
		"-t|s3,ec2,iam", "-p|k8s-prod", "-p|dev01", "-a|arm64", "-a|x86_64", "-t|http2", "-s|neo4j", "-p|n8n-mcp", "-t|gpt-4o-mini", "-s|OpenAI", "-skipTLS",
		"-p|my-project-123456", "-a|redis:6379", "-t|list_*,get_*", "-p|.cache", "-s|#general", "-s|db.sqlite3", "-w|1280x720", "-t|1h30m", "-p|>=3.11",
		"-W|ignore::DeprecationWarning", "--user|node:node", "-u|example.com|-p|default", "-p|secret.json", "-s|secret-manager", "--input-token|4096",
		"-p|1234", "-u|me|-p|15433", "-u|me|-P|3307|-p|$_", "-u|me|-p|22", "-u|me|-p|4711|--password|$_", "-h|db|-p|4711", "-t|postgres", "--host|0.0.0.0|-p|default",
		"-h|localhost|-p|4711|-U|postgres", "-u|me|-p|54322", "-u|me|-p|6432", "-u|me|-p|2200", "--database|analytics|-p|my-project", "-h|db|-watch",
		"-h|127.0.0.1|-w|workspace", "--database|app.db|-p|true", "--port|8123|-a|claude", "run|-i|-a|stdin|-h|box|img", "-u|admin|-p|8888",
	}
	for _, line := range slices.Concat(secrets, ordinary) {
		words := strings.Split(line, "|")
		found := strings.Join(InArguments(words), "") != ""
		if found != slices.Contains(secrets, line) {
			t.Errorf("%s: found = %v", line, found)
		}
		if found && FirstSuspect(words) < 0 {
			t.Errorf("%s is a secret, but not suspect", line)
		}
	}
}
