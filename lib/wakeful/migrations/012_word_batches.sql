-- Words that enter the index together cost much less, since each key is then visited once.
-- A search reads the pending list for each volume, so whoever adds entries empties it afterwards.
ALTER INDEX memories_by_word SET (fastupdate = on, gin_pending_list_limit = 1024);
