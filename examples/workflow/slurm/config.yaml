# A profile for Snakemake 7. `sbatch --wait` returns each job's own status, so a job that Slurm
# kills counts as failed, and no accounting database is needed. sbatch takes the partition and
# the account from SBATCH_PARTITION and SBATCH_ACCOUNT.
cluster-sync: >-
  sbatch --wait --job-name=fammm-{rule} --cpus-per-task={threads} --mem={resources.mem_mb}
  --time={resources.runtime} --output=.snakemake/log/slurm-%j.out
default-resources: [mem_mb=4000, runtime=240]
jobs: 50
latency-wait: 60
restart-times: 2
keep-going: true
rerun-incomplete: true
