#!/bin/bash
# k-means with three numbers of clusters and two seeds for each, one fit to a task:
#
#   fastcluster-nb warmup kmeans    # Once, on the type of node that will run the tasks.
#   job=$(sbatch --parsable slurm_array.sh data.csv)
#   sbatch --dependency=afterok:$job --wrap "fastcluster-nb compare runs/*.json"
#
#SBATCH --job-name=kmeans
#SBATCH --array=0-5
#SBATCH --cpus-per-task=8
#SBATCH --mem=8G
#SBATCH --time=00:30:00
set -euo pipefail

counts=(5 10 20)
k=${counts[SLURM_ARRAY_TASK_ID / 2]}
seed=$((SLURM_ARRAY_TASK_ID % 2))
run=runs/k$k-seed$seed
mkdir -p runs

# The thread count comes from SLURM_CPUS_PER_TASK.
fastcluster-nb fit kmeans "${1:?usage: slurm_array.sh INPUT}" --n-clusters "$k" --random-state "$seed" \
    --labels "$run.parquet" --model "$run.npz" --report "$run.json"
