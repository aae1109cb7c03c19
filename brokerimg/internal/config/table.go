package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math"
	"path/filepath"
	"regexp"

	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// draft is a Config while it is being read.
type draft struct {
	Config
	path          string
	dataDirectory string
	variables     *variables
	// From memoryUsage. heapPercent is 0 if it has no percentOfJvmHeap.
	hasMemoryLimit bool
	heapPercent    int
	// From sslContext.
	identity []tls.Certificate
	trusted  *x509.CertPool
	// jobFilters are the ids of the beans that a Redis job store may refer to.
	jobFilters []string
}

// The reasons that many settings share.
const (
	jvmPlumbing  = "JVM plumbing"
	tuningHint   = "tuning hint"
	noJMX        = "there is no JMX"
	notSupported = "not supported"
)

var (
	count    = x.Int(0, math.MaxInt32)
	positive = x.Int(1, math.MaxInt32)
	// countOrNone also takes -1, for no limit.
	countOrNone = x.Int(-1, math.MaxInt32)
	percent     = x.Int(1, 100)
)

// table is the whole schema. Placeholders come first, since later rules read their values.
var table = x.All(
	x.Group("beans",
		placeholderRules,
		jobFilterRule,
		x.Ignore[draft]("there is no web console", "<import>").Where("resource", "jetty*.xml", "*:jetty*.xml"),
		x.Refuse[draft]("other files are not read; only the web console's may be named", "<import>"),
		x.Ignore[draft](jvmPlumbing, "<bean>").Where("class", "*.Log4jLogQuery"),
		x.Refuse[draft]("encrypted properties are not supported; pass secrets in the environment", "<bean>").Where("class", "org.jasypt.*"),
		x.Ignore[draft](jvmPlumbing, "<description> default-lazy-init default-autowire default-init-method default-destroy-method"),
		x.Refuse[draft](notSupported, "<camelContext>"),
		brokerRule.Required(),
	),
	brokerRule,
)

var brokerRule = x.Child("broker", "", func(d *draft) *draft { return d }, finishBroker,
	x.Field("brokerName", "Default `localhost`. Characters other than letters, digits and `._-:` become `_`.", x.Name,
		func(d *draft, name string) { d.Broker.Name = unsafeInName.ReplaceAllString(name, "_") }),
	x.Field("dataDirectory", "Default `activemq-data`. Unless `<kahaDB>` names a directory, the store is `BROKERNAME/KahaDB` in here.", filePath,
		func(d *draft, path string) { d.dataDirectory = path }),
	x.Field("persistent", "Default `true`. With `false`, no message outlives the broker.", x.Bool,
		func(d *draft, on bool) { d.Persistent = on }),
	x.Field("deleteAllMessagesOnStartup", "Default `false`. Empties the store at start.", x.Bool,
		func(d *draft, on bool) { d.DeleteAllMessages = on }),
	x.Field("advisorySupport", "Default `true`. Publishes the `ActiveMQ.Advisory` topics.", x.Bool,
		func(d *draft, on bool) { d.Broker.Advisories = on }),
	x.Only[draft]("true", "start", "keepDurableSubsActive"),
	x.Field("populateJMSXUserID", "Default `false`. Sets each message's `JMSXUserID` to its sender's name.", x.Bool,
		func(d *draft, on bool) { d.Broker.StampUser = on }),
	x.Ignore[draft]("the name is always the one that logged in", "useAuthenticatedPrincipalForJMSXUserID"),
	x.Only[draft]("false", "rejectDurableConsumers",
		"allowTempAutoCreationOnSend", "useMirroredQueues", "useTempMirroredQueues", "useVirtualDestSubs",
		"useVirtualDestSubsOnCreation", "anonymousProducerAdvisorySupport"),
	x.Only[draft]("-1", "offlineDurableSubscriberTimeout"),
	x.Ignore[draft](noJMX, "useJmx <managementContext> brokerObjectName populateUserNameInMBeans enableStatistics mbeanInvocationTimeout"),
	x.Ignore[draft](jvmPlumbing, `useShutdownHook useLoggingForShutdownErrors systemExitOnShutdown systemExitOnShutdownExitCode
		vmConnectorURI startAsync restartAllowed dedicatedTaskRunner taskRunnerPriority persistenceThreadPriority
		useLocalHostBrokerName depends-on <shutdownHooks> <taskRunnerFactory> <persistenceTaskRunnerFactory>`),
	x.Ignore[draft](tuningHint, `cacheTempDestinations timeBeforePurgeTempDestinations splitSystemUsageForProducersConsumers
		producerSystemUsagePortion consumerSystemUsagePortion monitorConnectionSplits offlineDurableSubscriberTaskSchedule
		adjustUsageLimits diskUsageCheckRegrowThreshold schedulePeriodForDiskUsageCheck storeOpenWireVersion
		networkConnectorStartAsync supportFailOver tmpDataDirectory <tempDataStore>`),
	x.Refuse[draft](notSupported, "<services> <jmsBridgeConnectors> <proxyConnectors> <messageAuthorizationPolicy> <persistenceFactory>"),

	storeRules,
	usageRule,
	policiesRule, // inherits from usageRule
	destinationsRule,
	virtualRules,
	x.Group("plugins",
		redeliveryRule,
		securityPluginRules,
		x.Ignore[draft]("diagnostic output", "<loggingBrokerPlugin> <destinationDotFilePlugin> <connectionDotFilePlugin>"),
		x.Refuse[draft](notSupported, `<statisticsBrokerPlugin> <timeStampingBrokerPlugin> <discardingDLQBrokerPlugin>
			<runtimeConfigurationPlugin> <forcePersistencyModeBrokerPlugin> <virtualSelectorCacheBrokerPlugin> <bean>`),
	),
	tlsRules, // for connectors and links
	connectorsRule,
	networkRules,
	schedulerRules,
	purgeRules,
)

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9._:-]`)

func finishBroker(d, _ *draft, _ *x.Element) error {
	if len(d.Connectors) == 0 {
		return errors.New("has no transportConnector that mqbroker serves, so no client could connect")
	}
	d.StoreDir = cmp.Or(d.StoreDir, filepath.Join(d.dataDirectory, d.Broker.Name, "KahaDB"))
	return nil
}
