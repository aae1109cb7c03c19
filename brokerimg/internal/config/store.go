package config

import x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"

const alwaysSynced = "every confirmed message is synced first, whatever this says"

var storeRules = x.All(
	x.Choice("persistenceAdapter",
		x.Mark("kahaDB", "Selects mqbroker's own journal. KahaDB's files are neither read nor written.", func(*draft) {},
			x.Field("directory", "The store. Brokers that share it form a group with one active member.", filePath,
				func(d *draft, path string) { d.StoreDir = path }),
			failIfLockedRule,
			x.Only[draft]("true", "useLock"),
			x.Only[draft]("false", "archiveDataLogs"),
			x.Ignore[draft](alwaysSynced, "journalDiskSyncStrategy journalDiskSyncInterval enableJournalDiskSyncs"),
			x.Ignore[draft]("the journal is always checked, and damage always stops the start",
				"checksumJournalFiles checkForCorruptJournalFiles ignoreMissingJournalfiles"),
			x.Ignore[draft]("the active broker always checks that it still owns the store", "lockKeepAlivePeriod"),
			x.Ignore[draft](tuningHint, `journalMaxFileLength journalMaxWriteBatchSize checkpointInterval cleanupInterval cleanupOnStop
				indexCacheSize indexWriteBatchSize indexDirectory enableIndexWriteAsync enableIndexDiskSyncs enableIndexPageCaching
				enableIndexRecoveryFile useIndexLFRUEviction indexLFUEvictionFactor forceRecoverIndex concurrentStoreAndDispatchQueues
				concurrentStoreAndDispatchTopics maxAsyncJobs preallocationScope preallocationStrategy enableAckCompaction
				compactAcksAfterNoGC compactAcksIgnoresStoreGrowth enableSubscriptionStatistics maxFailoverProducersToTrack
				failoverProducersAuditDepth archiveCorruptedIndex directoryArchive`),
			x.Choice("locker",
				x.Mark("shared-file-locker", "What mqbroker always does.", func(*draft) {},
					failIfLockedRule,
					x.Ignore[draft]("a standby is woken as soon as the lock is free", "lockAcquireSleepInterval"),
					x.Refuse[draft]("the lock is always in the store's directory", "directory"),
				),
				x.Refuse[draft](onlyFiles, "<lease-database-locker> <database-locker>"),
			),
		),
		x.Mark("memoryPersistenceAdapter", "The same as `persistent=\"false\"`.", func(d *draft) { d.Persistent = false },
			x.Ignore[draft](jvmPlumbing, "createTransactionStore")),
		x.Refuse[draft](onlyFiles, `<jdbcPersistenceAdapter> <mKahaDB> <levelDB> <replicatedLevelDB> <amqPersistenceAdapter>
			<journalPersistenceAdapter>`),
	),
	x.Choice("ioExceptionHandler", x.Ignore[draft]("a send that cannot be stored is never confirmed", "<defaultIOExceptionHandler>")),
)

const onlyFiles = "the store is one directory; use kahaDB"

var failIfLockedRule = x.Field("failIfLocked", "Default `false`. Exits instead of standing by.", x.Bool,
	func(d *draft, on bool) { d.FailIfLocked = on })
