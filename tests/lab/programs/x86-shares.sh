# shellcheck shell=dash

user_step stat quipu stat --format csv -o /tmp/run -g TOPDOWN,OS -- ./loops
user_step watch quipu watch --format csv -I 1000 -g TOPDOWN -- ./measure 10
step report quipu report --format csv /tmp/run
user_step verify quipu verify --format csv
