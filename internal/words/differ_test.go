package words

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDiffer(t *testing.T) {
	check := func(want bool, pairs ...string) {
		for _, pair := range pairs {
			a, b, _ := strings.Cut(pair, " | ")
			assert.Equal(t, want, new(Splitter).Differ(a, b), pair)
			assert.Equal(t, want, new(Splitter).Differ(b, a), pair)
		}
	}
	check(true,
		"Run the smoke test before a deploy | Run the smoke test after a deploy",
		"Worker 1 is in zone 2 | Worker 2 is in zone 1",
		"Keep three copies | Keep four copies",
		"The offset is -5 | The offset is 5",
		"It waits 5 seconds | It waits 5 minutes",
		"The review is on monday | The review is on tuesday",
		"The audit is in May | The audit is in June",
		"Alice owns the billing service | Bob owns the billing service",
		"Ask Priya about billing | Ask Omar about billing",
		"alice owns the billing service | bob owns the billing service",
		"The bundle is built with webpack | The bundle is built with vite",
		"The repo uses pnpm | The repo uses yarn",
		"Dana is allergic to peanuts | Dana is allergic to shellfish",
		"The tests should run in parallel | The tests should rarely run in parallel",
		"It reads conf/app.yml | It reads conf/web.yml",
		"Releases are allowed | Releases aren't allowed",
		"Retries are safe here | Retries are unsafe here",
		"Turn the cache on at night | Turn the cache off at night",
		"billing depends on search | search depends on billing",
		"Copy from the disk to the tape | Copy to the disk from the tape",
		"She prefers tea over coffee | She prefers coffee over tea",
		"部署之前运行冒烟测试 | 部署之后运行冒烟测试",
		"Релизы разрешены | Релизы не разрешены",
	)
	check(false,
		"The billing API allows 10 requests a second. | billing APIs allow 10 requests each second",
		"The billing API allows 10 requests a second. | The billing API permits 10 requests per second",
		"The cache is cleared at boot | The cache is cleared at boot by default",
		"Keep the big files out of git | Keep the large files out of git",
		"Deploys wait on Mondays | On Mondays, deploys wait",
		"Do not deploy by hand | Don't deploy by hand!",
		"Use redis and postgres | Use postgres and redis",
		"Run the smoke test before a deploy | Please run the smoke test before each deploy",
	)
}
